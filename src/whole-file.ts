import { randomBytes } from 'node:crypto';
import { lstatSync, renameSync, rmSync, writeFileSync } from 'node:fs';

/** Writes all of the text, or throws and leaves the file as it was. */
export function writeWholeFile(file: string, text: string): void {
  const before = lstatSync(file, { throwIfNoEntry: false });
  // A device, a pipe or a link such as /dev/stdout must be written to, not replaced.
  if (before && !before.isFile()) return writeFileSync(file, text);
  const draft = `${file}.${randomBytes(4).toString('hex')}.tmp`;
  try {
    writeFileSync(draft, text, { mode: before?.mode, flush: true });
    renameSync(draft, file);
  } finally {
    rmSync(draft, { force: true });
  }
}
