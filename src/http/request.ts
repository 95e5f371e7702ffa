// Reads what a browser posts. It sends the whole history, of which only one message is looked at.
import { unescape } from 'node:querystring';
import { z } from 'zod';
import { checkLabels } from '../agent/labels';
import { varsToSend } from '../agent/vars';
import type { PoolChoice } from '../client/pools';
import type { Replace } from '../client/replace';
import { MAX_MESSAGE_ID } from '../core/conversation/messages';
import { UsageError } from '../core/errors';
import { runOf } from '../core/ids';
import type { Limits } from '../core/run/input';
import type { Labels } from '../core/run/labels';
import type { UiMessage } from './chunks';
import { FILE_PATH } from './files';
import { REPLY_PREFIX } from './reply';
import { Refusal } from './words';

const message = z.object({
  id: z
    .string()
    .min(1)
    .max(MAX_MESSAGE_ID + 20),
  role: z.string(),
  parts: z.array(z.looseObject({ type: z.string() })),
});
const body = z.object({
  id: z.string(),
  messages: z.array(z.looseObject({})).min(1),
  messageId: z.string().nullish(),
  trigger: z.string().nullish(),
});

export interface Paging {
  limit?: number;
  /** The id of the message that the page ends just before. */
  before?: string;
}

export type Route = { chatId: string } & (
  | { kind: 'post'; newest: UiMessage; replace?: Replace }
  | { kind: 'stop' }
  | { kind: 'stream'; replay: boolean }
  | { kind: 'messages'; paging: Paging }
  | { kind: 'file'; sha256: string }
  | { kind: 'delete' }
);

/** Only the end of the path is read, so the handler can be mounted anywhere. */
export async function routeOf(request: Request, maxBytes: number): Promise<Route> {
  if (request.method === 'POST') return stopOf(request) ?? readPost(request, maxBytes);
  if (request.method === 'GET') return readPath(request);
  if (request.method !== 'DELETE') throw new Refusal(405, 'A chat takes only GET, POST and DELETE.');
  const { kind, chatId } = readPath(request);
  if (kind !== 'messages') throw new Refusal(400, 'Only a whole chat can be deleted.');
  return { kind: 'delete', chatId };
}

function readPath(request: Request): Route {
  const { pathname, searchParams } = new URL(request.url);
  const file = FILE_PATH.exec(pathname);
  if (file) {
    const chat = pathname.slice(0, file.index).split('/').at(-1)!;
    return { kind: 'file', chatId: checked(unescape(chat)), sha256: file[1]! };
  }
  const [, name = '', stream] = /([^/]*)(\/stream)?$/.exec(pathname.slice(-500))!;
  const chatId = checked(unescape(name));
  return stream
    ? { kind: 'stream', chatId, replay: searchParams.has('replay') }
    : { kind: 'messages', chatId, paging: pagingOf(searchParams) };
}

function pagingOf(query: URLSearchParams): Paging {
  const [limit, before] = [query.get('limit'), query.get('before') || undefined];
  if (limit === null) return { before };
  if (!/^[1-9]\d{0,8}$/.test(limit)) throw new Refusal(400, 'limit must be a whole number from 1.');
  return { limit: Number(limit), before };
}

/** It needs no body, so a form on another site could post it with the user's cookies. A browser says when one does. */
function stopOf({ url, headers }: Request): Route | undefined {
  const [, name] = /\/([^/]+)\/stop$/.exec(new URL(url).pathname.slice(-500)) ?? [];
  if (name === undefined) return undefined;
  if (headers.get('sec-fetch-site') === 'cross-site' && !isJson(headers))
    throw new Refusal(415, 'A request from another site must be application/json.');
  return { kind: 'stop', chatId: checked(unescape(name)) };
}

export const isJson = (headers: Headers) =>
  /^application\/json\s*(;|$)/i.test(headers.get('content-type') ?? '');

/** It is likely to become part of a run's id, in which `/` and `~` have meanings. */
function checked(chatId: string): string {
  if (/^\w[\w.:@+=-]{0,127}$/.test(chatId)) return chatId;
  throw new Refusal(
    400,
    "A chat's id must be up to 128 letters, digits and _ . : @ + = -, starting with a letter or digit.",
  );
}

async function readPost(request: Request, maxBytes: number): Promise<Route> {
  // A form on another site cannot send this type, though it can send the user's cookies.
  if (!isJson(request.headers)) throw new Refusal(415, 'The request must be application/json.');
  const { id: chatId, messages, messageId, trigger } = parsed(body, await readJson(request, maxBytes));
  const named = messages.find((each) => each.id === messageId && each.role === 'assistant');
  const newest = parsed(message, named ?? messages.at(-1));
  if (newest.role !== 'user' && newest.role !== 'assistant')
    throw new Refusal(
      400,
      "The last message must be the user's, or the assistant's with decisions on its calls.",
    );
  const key = request.headers.get('idempotency-key') ?? undefined;
  return {
    kind: 'post',
    chatId: checked(chatId),
    newest,
    replace: replaceOf(newest, { trigger, messageId }, key),
  };
}

/** `regenerate()` says so, and may name the reply that it drops. An edit names the message that it posts. */
function replaceOf(
  newest: UiMessage,
  { trigger, messageId }: Pick<z.infer<typeof body>, 'trigger' | 'messageId'>,
  key?: string,
): Replace | undefined {
  if (trigger !== 'regenerate-message')
    return messageId === newest.id ? { key, isEdit: true, orAdd: true } : undefined;
  const seen = messageId?.startsWith(REPLY_PREFIX) ? messageId.slice(REPLY_PREFIX.length) : undefined;
  return { key, seen, orAdd: true };
}

function parsed<T>(schema: z.ZodType<T>, value: unknown): T {
  const { data, error } = schema.safeParse(value);
  if (!error) return data;
  const [{ path, message }] = error.issues as [z.core.$ZodIssue];
  throw new Refusal(400, `That is not a chat request: ${path.join('.') || 'the body'}: ${message}.`);
}

export async function readJson(request: Request, maxBytes: number): Promise<unknown> {
  const tooLarge = () => new Refusal(413, `The request is over the limit of ${maxBytes} bytes.`);
  if (Number(request.headers.get('content-length')) > maxBytes) throw tooLarge();
  const pieces: Uint8Array[] = [];
  let bytes = 0;
  try {
    // To cancel the body would close the socket, before the browser has heard why.
    for await (const piece of request.body?.values({ preventCancel: true }) ?? []) {
      pieces.push(piece as Uint8Array);
      if ((bytes += pieces.at(-1)!.length) > maxBytes) break;
    }
    if (bytes <= maxBytes) return JSON.parse(Buffer.concat(pieces).toString());
  } catch {
    throw new Refusal(400, 'The request is not complete JSON.');
  }
  throw tooLarge();
}

// What `authorize` returns.

/** What a caller may use: one conversation, to read, to send to, and to decide the calls of. */
export interface ChatAccess {
  /** The id of the conversation. Make it from the user's id and the chat's, so that nobody can name another's. */
  id: string;
  vars?: object;
  /** Short text to list the caller's chats by. It is not encrypted. */
  labels?: Labels;
  /** Each replaces the agent's own, from this message on. */
  limits?: Limits;
  /** A shared budget, such as the customer's, in place of the handler's. */
  pool?: PoolChoice;
  /** Who the caller is, for the record of a decision. */
  by?: string;
  /** Lets the caller approve calls. By default someone else must, and the stream stays open for that. */
  mayApprove?: boolean;
}

/** Strict, since a whole user is no conversation. */
const access = z.strictObject({
  id: z.string().refine((id) => id !== '' && runOf(id) === id, "expected a conversation's id"),
  vars: z.unknown().optional(),
  labels: z.unknown().optional(),
  limits: z.custom<Limits>().nullish(),
  pool: z.custom<PoolChoice>().nullish(),
  by: z.string().nullish(),
  mayApprove: z.boolean().nullish(),
});

export function accessOf(given: ChatAccess): ChatAccess {
  const cannot = 'Cannot use what authorize returned';
  const { data, error } = access.safeParse(given);
  if (error) {
    const problems = error.issues.map(({ path, message }) => [...path, message].join(': ')).join('; ');
    throw new UsageError(
      `${cannot} (${problems}). Return { id, vars, labels, limits, pool, by, mayApprove }, or nothing.`,
    );
  }
  return {
    id: data.id,
    vars: varsToSend(data.vars, cannot),
    labels: checkLabels(data.labels, cannot),
    limits: data.limits ?? undefined,
    pool: data.pool ?? undefined,
    by: data.by ?? undefined,
    mayApprove: data.mayApprove === true,
  };
}
