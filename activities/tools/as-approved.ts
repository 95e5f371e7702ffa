// A call may wait days for a person, and the tool that then runs it may be a later deploy's.
import stringify from 'safe-stable-stringify';
import { isRecord } from '../../src/core/json';
import type { Approved, ToolAttempt } from '../../src/core/run/protocol';
import { parsedFingerprint } from '../../src/core/tools/calls';
import type { Host } from '../host';
import type { Ready, Toolbox } from './find-tool';

/** The arguments to run an approved call with. Undefined if they no longer mean what the person saw. */
export async function asApproved(
  { contexts }: Toolbox,
  { call, checkpoint }: ToolAttempt,
  approved: Approved,
  { setup, input: parsed }: Ready,
  host: Host,
): Promise<{ input: unknown } | undefined> {
  if (approved.fingerprint)
    return approved.fingerprint === parsedFingerprint(call, parsed) ? { input: parsed } : undefined;
  const shown = approved.input ?? call.input;
  if (stringify(shown) === stringify(parsed)) return { input: shown };

  const { tools = [] } = (await contexts.load(host, checkpoint.context)).prompt;
  const schemas = [tools.find(({ name }) => name === call.name), setup.tools.get(call.name)?.definition];
  const [asked, now] = schemas.map((tool) => tool && 'input_schema' in tool && stringify(tool.input_schema));
  // A default such as a random id differs at each parse, under one schema.
  if (approved.input !== undefined && (!now || asked === now)) return { input: shown };
  const input = withNewDefaults(shown, parsed, call.input);
  return input === UNFIT ? undefined : { input };
}

const UNFIT = Symbol('unfit');

/** What the model wrote must parse as it did. A default that the person saw stays, and a new one is filled in. */
function withNewDefaults(shown: unknown, parsed: unknown, written: unknown): unknown {
  if (shown === undefined || parsed === undefined) return shown === undefined ? parsed : UNFIT;
  if (Array.isArray(shown) && Array.isArray(parsed) && Array.isArray(written)) {
    const items = shown.map((item, at) => withNewDefaults(item, parsed[at], written[at]));
    return items.includes(UNFIT) || shown.length !== parsed.length ? UNFIT : items;
  }
  if (isRecord(shown) && isRecord(parsed) && isRecord(written)) {
    const fields = Object.keys({ ...shown, ...parsed }).map(
      (key) => [key, withNewDefaults(shown[key], parsed[key], written[key])] as const,
    );
    return fields.some(([, value]) => value === UNFIT) ? UNFIT : Object.fromEntries(fields);
  }
  const isSameDefault = written === undefined && typeof shown === typeof parsed;
  return isSameDefault || stringify(shown) === stringify(parsed) ? shown : UNFIT;
}
