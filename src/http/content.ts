// Turns a page's message into a run's content, and refuses in a customer's words what a run would not take.
import { attachmentOf, fileOf } from '../client/attachments';
import { blockFor, fitBlock } from '../client/given-files';
import { MAX_MESSAGE_ID, MAX_SENT_BYTES } from '../core/conversation/messages';
import { isAttachment, loadProblem } from '../core/files/attachments';
import { sizeOf } from '../core/text';
import { shapeProblem, type Content, type ContentBlock } from '../core/transcript/content';
import type { Part, UiMessage } from './chunks';
import { FILE_PATH } from './files';
import { Refusal } from './words';

const LONGEST_NAME = 200;
const MOST_FILES = 100;

/** A block as it is handed on, and as it will be stored. */
type Read = Record<'given' | 'stored', ContentBlock>;

type StoredFile = (sha256: string) => Promise<Buffer>;

/** The text and the files of a user's message. Any other part is the page's own affair. */
export async function contentOf({ id, parts }: UiMessage, storedFile: StoredFile): Promise<Content> {
  if (id.length > MAX_MESSAGE_ID || id.startsWith('#'))
    throw new Refusal(
      400,
      `A message's id must be up to ${MAX_MESSAGE_ID} characters, and not start with #.`,
    );
  if (parts.filter(({ type }) => type === 'file').length > MOST_FILES)
    throw new Refusal(413, `The message cannot be sent: it may hold ${MOST_FILES} files.`);
  const read: Read[] = [];
  for (const part of parts) {
    if (part.type === 'file') read.push(await readFile(part, storedFile));
    if (part.type === 'text') read.push(...readText(part));
  }
  const [blocks, stored] = [read.map(({ given }) => given), read.map(({ stored }) => stored)];
  const [first] = blocks;
  if (!first) throw new Refusal(400, 'The message is empty.');
  const tooMuch = loadProblem(stored.filter(isAttachment), 'a message');
  if (tooMuch) throw new Refusal(413, `The message cannot be sent: ${tooMuch}.`);
  if (sizeOf(stored) > MAX_SENT_BYTES)
    throw new Refusal(
      413,
      `The message is too long: its text, with that of its text files, may take ${MAX_SENT_BYTES / 1024} KB.`,
    );
  const problem = shapeProblem('message', blocks);
  if (problem) throw new Refusal(400, problem);
  return blocks.length === 1 && first.type === 'text' ? first.text : blocks;
}

function readText({ text }: Part): Read[] {
  if (typeof text !== 'string') throw new Refusal(400, 'A text part must have text.');
  const block = { type: 'text', text } as const;
  return text.trim() === '' ? [] : [{ given: block, stored: block }];
}

/** A browser labels a file by its name alone, so only the bytes say what it is. */
async function readFile({ url, filename }: Part, stored: StoredFile): Promise<Read> {
  const title = typeof filename === 'string' && filename ? filename.slice(0, LONGEST_NAME) : undefined;
  const refusal = (why: string) =>
    new Refusal(400, `Cannot attach ${title ? `"${title}"` : 'the file'}: ${why}.`);
  const given = await fitBlock(blockFor(await base64At(String(url), stored), title));
  if (typeof given === 'string') throw refusal(given);
  if (given.type === 'text' || given.source.type !== 'base64') return { given, stored: given };
  const file = fileOf(given.source.data);
  if (typeof file === 'string') throw refusal(file);
  return { given, stored: attachmentOf(file, given) };
}

/** After a reload, a message that is edited or sent again has the addresses of its files. */
async function base64At(url: string, stored: StoredFile): Promise<string> {
  if (/^data:[^,]{0,300};base64,/i.test(url)) return url.slice(url.indexOf(',') + 1);
  // What a browser makes of a file with nothing in it.
  if (url === 'data:') return '';
  const [, sha256] = FILE_PATH.exec(url.slice(-100)) ?? [];
  if (sha256) return (await stored(sha256)).toString('base64');
  throw new Refusal(400, 'A file must be sent as a base64 data URL. The server fetches no other.');
}
