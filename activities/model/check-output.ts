import type { Agents } from '../../src/agent/compile-agent';
import { check } from '../../src/agent/schemas';
import { within } from '../../src/clock';
import { messageOf } from '../../src/core/errors';
import { isDeeper, MAX_DEPTH } from '../../src/core/json';
import type { InputOf, OutputOf } from '../../src/core/run/protocol';
import { cut, formatDuration, sizeOf } from '../../src/core/text';
import type { Host } from '../host';

/** The report carries both the text and the output in one payload. */
const MAX_OUTPUT_BYTES = 512 * 1024;
const LONGEST_CHECK_MS = 60_000;

export const jsonIn = (text: string): unknown => JSON.parse(text.replace(/^\s*```(json)?|```\s*$/g, ''));

/** Parses an answer with its agent's `output` schema, which is the user's code and may never settle. */
export function checkOutput(agents: Agents, { agent, text }: InputOf<'checkOutput'>, { clock }: Host) {
  const schema = agents.get(agent)?.output?.schema;
  async function parsed(): Promise<OutputOf<'checkOutput'>> {
    try {
      const json = jsonIn(text);
      if (isDeeper(json)) return { problem: `It is nested over ${MAX_DEPTH} levels deep.` };
      const output = schema ? await check(schema, json) : json;
      return sizeOf(output) > MAX_OUTPUT_BYTES ? { problem: 'It is over 512 KB.' } : { output };
    } catch (error) {
      return { problem: cut(messageOf(error), 2000) };
    }
  }
  return within(clock, LONGEST_CHECK_MS, parsed(), () => ({
    problem: `It could not be checked within ${formatDuration(LONGEST_CHECK_MS)}.`,
  }));
}
