// The files of a chat's messages: the parts that point to them, and the route that serves them.
import { kindOf, textFileOf } from '../client/attachments';
import { textIn } from '../client/given-files';
import { referenceOf, type Attachment } from '../core/files/attachments';
import { findFile } from '../history/files/files';
import type { Store } from '../history/store';
import type { Part, UiMessage } from './chunks';
import { Refusal } from './words';

/** The end of a file's address, which begins with its chat's. */
export const FILE_PATH = /\/files\/([\da-f]{64})$/;

/** A part holds an address, so that a page does not load megabytes, and post them back with each message. */
export function partFor(block: Attachment): Part {
  const reference = referenceOf(block);
  const name = reference?.name ?? ((block.type === 'document' && block.title) || undefined);
  const file = reference ?? textFileOf(block);
  // The provider fetches any other, from where the page's user may have no business.
  if (!file) return { type: 'data-attachment', data: { kind: block.type, name } };
  return { type: 'file', mediaType: file.mediaType, filename: name, url: `/files/${file.sha256}` };
}

/** Completes the addresses. They name no host, since behind a proxy the request does not have the browser's. */
export function servedAt(request: Request, messages: UiMessage[]): UiMessage[] {
  const chat = new URL(request.url).pathname.replace(/^\/+/, '/');
  const placed = (part: Part) => (part.type === 'file' ? { ...part, url: chat + String(part.url) } : part);
  return messages.map((message) => ({ ...message, parts: message.parts.map(placed) }));
}

export async function storedFile(store: Store, id: string, sha256: string): Promise<Buffer> {
  const data = await findFile(store, id, sha256);
  if (!data) throw new Refusal(404, 'This chat has no such file.');
  return data;
}

/** Whoever sent the file chose its bytes, so a browser must never take them for a page or a script of the site. */
export function fileResponse(data: Buffer): Response {
  const kind = textIn(data) ? 'text' : kindOf(data);
  const type = typeof kind === 'string' ? 'text/plain; charset=utf-8' : kind.mediaType;
  return new Response(data as Buffer<ArrayBuffer>, {
    headers: {
      'content-type': type,
      'content-length': String(data.length),
      'content-disposition': type.startsWith('image/') ? 'inline' : 'attachment',
      'content-security-policy': "default-src 'none'; sandbox",
      'x-content-type-options': 'nosniff',
      'cache-control': 'no-store',
    },
  });
}
