// Turns a page's message into a run's content, and refuses in a customer's words what a run would not take.
import { attachmentOf, fileOf } from '../client/attachments';
import { MAX_MESSAGE_ID, MAX_SENT_BYTES } from '../core/conversation/messages';
import { isAttachment, loadProblem } from '../core/files/attachments';
import { sizeOf } from '../core/text';
import { shapeProblem, type Content, type ContentBlock } from '../core/transcript/content';
import type { Part, UiMessage } from './chunks';
import { Refusal } from './words';

const LONGEST_NAME = 200;

/** A block as it is handed on, and as it will be stored. */
type Read = Record<'given' | 'stored', ContentBlock>;

/** The text and the files of a user's message. Any other part is the page's own affair. */
export function contentOf({ id, parts }: UiMessage): Content {
  if (id.length > MAX_MESSAGE_ID || id.startsWith('#'))
    throw new Refusal(
      400,
      `A message's id must be up to ${MAX_MESSAGE_ID} characters, and not start with #.`,
    );
  const read = parts.flatMap((part) =>
    part.type === 'file' ? readFile(part) : part.type === 'text' ? readText(part) : [],
  );
  const [blocks, stored] = [read.map(({ given }) => given), read.map(({ stored }) => stored)];
  const [first] = blocks;
  if (!first) throw new Refusal(400, 'The message is empty.');
  const tooMuch = loadProblem(stored.filter(isAttachment), 'a message');
  if (tooMuch) throw new Refusal(413, `The message cannot be sent: ${tooMuch}.`);
  if (sizeOf(stored) > MAX_SENT_BYTES)
    throw new Refusal(413, `The message is too long: its text may take ${MAX_SENT_BYTES / 1024} KB.`);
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
function readFile({ url, filename }: Part): Read {
  if (typeof url !== 'string' || !/^data:[^,]{0,300};base64,/i.test(url))
    throw new Refusal(400, 'A file must be sent as a base64 data URL. The server fetches no other.');
  const title = typeof filename === 'string' && filename ? filename.slice(0, LONGEST_NAME) : undefined;
  const data = url.slice(url.indexOf(',') + 1);
  const file = fileOf(data);
  if (typeof file === 'string')
    throw new Refusal(400, `Cannot attach ${title ? `"${title}"` : 'the file'}: ${file}.`);
  const { mediaType } = file.reference;
  const given =
    mediaType === 'application/pdf'
      ? ({ type: 'document', title, source: { type: 'base64', media_type: mediaType, data } } as const)
      : ({ type: 'image', source: { type: 'base64', media_type: mediaType, data } } as const);
  return { given, stored: attachmentOf(file, given) };
}
