import { mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { scratch } from './basics';

/** A new folder with these files, by their paths. */
export function folderOf(files) {
  const folder = scratch();
  for (const [path, content] of Object.entries(files)) {
    mkdirSync(dirname(join(folder, path)), { recursive: true });
    writeFileSync(join(folder, path), content);
  }
  return folder;
}

export const skillFile = (name, body = `How to do ${name}.`) =>
  `---\nname: ${name}\ndescription: Use for ${name}.\n---\n\n${body}\n`;
