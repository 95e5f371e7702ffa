// Writes to stdout, and keeps track of whether all of it arrived.
import { fstatSync, writeFileSync } from 'node:fs';

const loss = new AbortController();

/** Aborts, with the error as its reason, at the first write that fails. Nothing is written after the gap. */
export const outputLost: AbortSignal = loss.signal;

const toStream = process.stdout.write.bind(process.stdout);
/**
 * Node's stream for a file drops what a short write leaves over, and a disk that is filling up makes those.
 * After a plain `fstatSync` of a pipe, Node's `require` stops following symbolic links, such as pnpm's.
 */
const isFile = fstatSync(1, { bigint: true }).isFile();

process.stdout.on('error', (error) => loss.abort(error));
// Progress that nobody can read is no reason to drop the work.
process.stderr.on('error', () => undefined);

export function writeOut(text: string | Uint8Array): void {
  if (outputLost.aborted) return;
  try {
    if (isFile) writeFileSync(1, text);
    else toStream(text, (error) => error && loss.abort(error));
  } catch (error) {
    loss.abort(error);
  }
}

/** Resolves once every write so far has arrived or failed. */
export async function flush(): Promise<void> {
  await Promise.all([
    process.stdout.writableLength > 0 ? new Promise((done) => toStream('', done)) : undefined,
    new Promise((done) => process.stderr.write('', done)),
  ]);
}
