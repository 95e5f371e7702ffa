import { existsSync, readFileSync, statSync } from 'node:fs';
import { homedir } from 'node:os';
import { basename, resolve } from 'node:path';
import { kindOf } from '../../src/client/attachments';
import { messageOf, UsageError } from '../../src/core/errors';
import { MAX_FILE_BYTES, MAX_MESSAGE_BYTES, megabytes } from '../../src/core/files/attachments';
import type { Content, ContentBlock } from '../../src/core/transcript/content';

/** The images and PDFs for one message. A file is refused by its size before it is read. */
export class Attachments {
  private readonly blocks: ContentBlock[] = [];
  private bytes = 0;

  constructor(files: string[] = []) {
    for (const file of files) this.add(file);
  }

  get count(): number {
    return this.blocks.length;
  }

  add(file: string): void {
    try {
      const data = this.read(file);
      this.blocks.push(blockOf(data, basename(file)));
      this.bytes += data.length;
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
    if (size > MAX_FILE_BYTES)
      throw new Error(`a file may take ${megabytes(MAX_FILE_BYTES)}, and this takes ${megabytes(size)}`);
    if (this.bytes + size > MAX_MESSAGE_BYTES) {
      throw new Error(
        `the files of a message may take ${megabytes(MAX_MESSAGE_BYTES)} in all, and these take ${megabytes(this.bytes + size)}`,
      );
    }
    return readFileSync(file);
  }
}

function blockOf(bytes: Buffer, title: string): ContentBlock {
  const kind = kindOf(bytes);
  if (typeof kind === 'string') throw new Error(kind);
  const [media_type, data] = [kind.mediaType, bytes.toString('base64')];
  return media_type === 'application/pdf'
    ? { type: 'document', title, source: { type: 'base64', media_type, data } }
    : { type: 'image', source: { type: 'base64', media_type, data } };
}

/** A path that no shell has read. A terminal quotes or escapes the path of a file that is dropped on it. */
export function typedPath(typed: string): string {
  if (existsSync(typed)) return typed;
  const bare = /^(['"])(.*)\1$/.exec(typed)?.[2] ?? typed.replace(/\\(\W)/g, '$1');
  return bare.replace(/^~(?=\/)/, homedir);
}
