import { join } from 'node:path';
import { readdirp } from 'readdirp';

/** One that is packed in a way that cannot be read is still a transcript, and must not be passed over. */
const TRANSCRIPT = /\.(json|jsonl|ndjson)(\.(gz|zst|bz2|xz|zip))?$/i;
/** What Claude Code and macOS keep beside sessions. */
const SIDECAR = /(^|[\\/])(sessions-index\.json$|agent-[^\\/]*\.meta\.json$|tool-results[\\/]|\._)/;

/** The files in a folder and below it, in the order of their names. */
export async function filesIn(folder: string) {
  const unreadable: Error[] = [];
  const paths: string[] = [];
  for await (const { path } of readdirp(folder).on('warn', (error: Error) => unreadable.push(error)))
    paths.push(path as string);
  paths.sort();
  const isTranscript = (path: string) => TRANSCRIPT.test(path) && !SIDECAR.test(path);
  return {
    transcripts: paths.filter(isTranscript).map((path) => join(folder, path)),
    others: paths.filter((path) => !isTranscript(path)),
    unreadable,
  };
}
