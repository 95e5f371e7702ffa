import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { setTimeout as sleep } from 'node:timers/promises';

export { sleep };

export const ROOT = join(__dirname, '..', '..');
/** Node's arguments for a process that a server test starts. */
export const QUICK_START = process.env.TEST_ROOT
  ? ['--require', join(ROOT, 'test/support/quick-start.js')]
  : [];
export const TEST_PRICES = { input: 3, output: 15, cacheWrite: 3.75, cacheWrite1h: 6, cacheRead: 0.3 };

/** For a tool that hangs. A long sleep would outlive its test. */
export const never = () => new Promise(() => {});

/** A scripted reply that calls one tool. */
export const call = (name, input = {}, reply = {}) => ({ calls: [{ name, input }], ...reply });

/** A script that never finishes and never repeats itself. */
export const endless =
  (name, reply = {}) =>
  ({ call: n }) =>
    call(name, { n }, reply);

export const asksForSummary = ({ messages }) =>
  String(messages.at(-1).content).includes('Write that summary now');

/** The tool results that end a logged request, as text. */
export function resultsIn({ body }) {
  const { content } = body.messages.findLast((message) => message.content[0]?.type === 'tool_result');
  return content.map((block) =>
    typeof block.content === 'string'
      ? block.content
      : block.content.map((part) => part.text ?? '<image>').join('\n'),
  );
}

export async function until(check, timeoutMs = 60_000) {
  for (const end = Date.now() + timeoutMs; Date.now() < end;) {
    const began = Date.now();
    const value = await check();
    if (value) return value;
    // A costly check, such as reading a run, must leave the processor to what it waits for.
    await sleep(Math.min(1000, 25 + 3 * (Date.now() - began)));
  }
  throw new Error(`Gave up waiting for: ${check}`);
}

export function scratch(files = {}) {
  const folder = mkdtempSync(join(process.env.TEST_ROOT ?? tmpdir(), 'scratch-'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(folder, name), content);
  return folder;
}
