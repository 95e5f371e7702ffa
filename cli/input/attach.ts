import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { binaryProblem, blockFor, MAX_GIVEN_BYTES, textIn, tooLarge } from '../../src/client/given-files';
import { messageOf, UsageError } from '../../src/core/errors';
import type { Content, ContentBlock } from '../../src/core/transcript/content';

/** The files for one message. A file is refused by its size before it is read. */
export class Attachments {
  private readonly blocks: ContentBlock[] = [];

  constructor(files: string[] = []) {
    for (const file of files) this.add(file);
  }

  get count(): number {
    return this.blocks.length;
  }

  add(file: string): void {
    try {
      const data = this.read(file);
      const problem = problemWith(data);
      if (problem) throw new Error(problem);
      this.blocks.push(blockFor(data.toString('base64'), basename(file)));
    } catch (error) {
      throw new UsageError(`Cannot attach ${file}: ${messageOf(error)}.`);
    }
  }

  /** The message, with the files before the text, where the model reads them best. */
  with(text: string): Content {
    return this.count === 0 ? text : [...this.blocks, { type: 'text', text }];
  }

  private read(file: string): Buffer {
    const found = statSync(file, { throwIfNoEntry: false });
    if (!found) throw new Error(`there is no file at ${resolve(file)}`);
    if (!found.isFile()) throw new Error(`it is ${found.isDirectory() ? 'a folder' : 'not a regular file'}`);
    const { size } = found;
    if (size === 0) throw new Error('it is empty');
    if (size > MAX_GIVEN_BYTES) throw new Error(tooLarge(size));
    return readFileSync(file);
  }
}

/** What can be told at once. An image is read in full when the message is sent. */
function problemWith(data: Buffer): string | undefined {
  const read = textIn(data);
  if (!read) return binaryProblem(data);
  return 'problem' in read ? read.problem : undefined;
}

/** A path that no shell has read. A terminal quotes or escapes the path of a file that is dropped on it. */
export function typedPath(typed: string): string {
  if (existsSync(typed)) return typed;
  const bare = /^(['"])(.*)\1$/.exec(typed)?.[2] ?? typed.replace(/\\(\W)/g, '$1');
  return bare.replace(/^~(?=\/)/, homedir);
}
