import type { Agent } from '../agent/define';
import { checkOptions } from '../agent/slips';
import { makePoolIfNew, type PoolChoice } from '../client/pools';
import type { Replace } from '../client/replace';
import { inputFor, type RunsClient } from '../client/runs-client';
import { deliver, wasRefused } from '../client/send';
import { sendStop } from '../client/stop';
import { UsageError } from '../core/errors';
import { WORKFLOW_TYPE } from '../core/ids';
import { isOpen } from '../core/run/report';
import { varsHash } from '../core/run/vars';
import { findReply } from '../history/conversation/replies';
import type { Place } from '../history/journal/journal';
import { findIfUsed } from '../history/journal/resumes';
import { parentOf, readRun, varsHashOf, type RunView } from '../history/run/runs';
import type { Store } from '../history/store';
import { eventStream, type Chunk, type UiMessage } from './chunks';
import { contentOf } from './content';
import { decide } from './decisions';
import { fileResponse, servedAt, storedFile } from './files';
import { pageOf } from './page';
import { REPLY_PREFIX } from './reply';
import { accessOf, routeOf, type ChatAccess, type Paging } from './request';
import { replyTo, resumed, type Reading } from './streams';
import { Refusal, refusalFor, WORDS } from './words';

type Refused = undefined | null | false | void;

export interface ChatHandlerOptions {
  /** Default: one that connects at the first request, as `AgentClient.connect()` does. */
  client?: RunsClient;
  agent: string | Agent;
  /** Called for every request. `chatId` is the browser's word. Return nothing for a 403. */
  authorize: (request: Request, chatId: string) => ChatAccess | Refused | Promise<ChatAccess | Refused>;
  /** Also sends the model's thinking, which can repeat its instructions. */
  reasoning?: boolean;
  /** Default 32 MiB. */
  maxBodyBytes?: number;
  /** A shared budget that must also cover each conversation, unless `authorize` gives one. */
  pool?: PoolChoice;
  /** For an agent that your own Temporal worker serves. */
  taskQueue?: string;
  /** Gets the errors that the browser is not told. Default `console.error`. */
  onError?: (error: unknown) => void;
}

const OPTIONS = ['client', 'agent', 'authorize', 'reasoning', 'maxBodyBytes', 'pool', 'taskQueue', 'onError'];

/** The SDK posts the whole history, files included. This holds three messages with all the files that they may have. */
const MAX_BODY_BYTES = 32 * 1024 * 1024;

const NO_STORE = { 'cache-control': 'no-store' };

/** Serves conversations with an agent to the AI SDK's `useChat`. */
export function chatHandler(options: ChatHandlerOptions): (request: Request) => Promise<Response> {
  const cannot = 'Cannot make a chat handler';
  checkOptions(options, OPTIONS, cannot);
  const { client, agent, authorize, maxBodyBytes = MAX_BODY_BYTES, onError = console.error } = options;
  if (typeof authorize !== 'function')
    throw new UsageError(
      `${cannot}: authorize is required. It returns { id, vars } for a caller who may use the chat.`,
    );
  if (client !== undefined && !client?.['store'])
    throw new UsageError(`${cannot}: client must be an AgentClient. Did you await connect()?`);
  if (!agent) throw new UsageError(`${cannot}: agent must be an agent, or its name.`);
  if (!(maxBodyBytes > 0)) throw new UsageError(`${cannot}: maxBodyBytes must be a number above 0.`);

  const connected = client ? () => Promise.resolve(client) : onDemand();

  const reasoning = options.reasoning === true || undefined;

  return async (request) => {
    try {
      const route = await routeOf(request, maxBodyBytes);
      const access = await authorize(request, route.chatId);
      if (!access) throw new Refusal(403, WORDS.forbidden);
      const chat = new Chat(
        { ...options, client: await connected(), onError },
        { ...accessOf(access), reasoning },
      );
      if (route.kind === 'messages') return await chat.messages(request, route.paging);
      if (route.kind === 'stop') return await chat.stop();
      if (route.kind === 'file') return fileResponse(await chat.file(route.sha256));
      if (route.kind === 'delete') return await chat.delete();
      if (route.kind === 'stream') return await chat.resume(route.replay);
      return await (route.newest.role === 'user'
        ? chat.send(route.newest, route.replace)
        : chat.goOn(route.newest));
    } catch (error) {
      if (!(error instanceof Refusal)) onError(error);
      const { status, message } = error instanceof Refusal ? error : { status: 500, message: WORDS.broken };
      const headers = {
        ...NO_STORE,
        'x-content-type-options': 'nosniff',
        ...(status === 405 && { allow: 'GET, POST, DELETE' }),
      };
      return new Response(message, { status, headers });
    }
  };
}

/** A framework loads its routes to build them, where there is no Temporal. A failure to connect is not kept. */
function onDemand(): () => Promise<RunsClient> {
  let connecting: Promise<RunsClient> | undefined;
  return () =>
    (connecting ??= import('../client/agent-client.js')
      .then(({ AgentClient }) => AgentClient.connect())
      .catch((error: unknown) => {
        connecting = undefined;
        throw error;
      }));
}

/** One request's hold on a conversation. */
class Chat {
  private readonly store: Store;
  private readonly id: string;

  constructor(
    private readonly options: ChatHandlerOptions & Required<Pick<ChatHandlerOptions, 'client' | 'onError'>>,
    private readonly access: ChatAccess & { reasoning?: true },
  ) {
    this.store = options.client['store'];
    this.id = access.id;
  }

  async messages(request: Request, paging: Paging): Promise<Response> {
    const view = await this.open();
    const messages = view ? await pageOf(this.store, view, this.access, paging) : [];
    return Response.json(servedAt(request, messages), { headers: NO_STORE });
  }

  async file(sha256: string): Promise<Buffer> {
    if (!(await this.open())) throw new Refusal(404, 'There is no such chat.');
    return storedFile(this.store, this.id, sha256);
  }

  async stop(): Promise<Response> {
    const view = await this.open();
    if (view) await sendStop(this.store, view, this.access.by);
    return new Response(null, { status: 204, headers: NO_STORE });
  }

  async resume(replay: boolean): Promise<Response> {
    const { store } = this;
    const view = await this.open();
    const latest = view && (await findReply(store, view.journal.execution));
    // A page may hold text that was discarded, and only a replay can replace that.
    const evenIfEnded = replay || Boolean(latest?.retried && view?.report.status !== 'failed');
    if (!view || !(isOpen(view.report) || (latest && evenIfEnded)))
      return new Response(null, { status: 204, headers: NO_STORE });
    return this.stream(latest?.place, (reading) => resumed(reading, { evenIfEnded }));
  }

  async send(message: UiMessage, replace?: Replace): Promise<Response> {
    const { store, id } = this;
    const { agent, taskQueue } = this.options;
    const { vars, labels, limits, pool = this.options.pool } = this.access;
    const content = await contentOf(message, (sha256) => this.file(sha256));
    const view = await this.open();
    const input = await inputFor(agent, content, { vars, labels, limits, pool, taskQueue }, 'messageId');
    await makePoolIfNew(store, pool);
    const { messageId, from, nonce, reply } = await deliver(store, id, {
      ...input,
      messageId: message.id,
      reasoning: this.access.reasoning,
      replace,
      mayMove: true,
    }).catch((error: unknown) => {
      throw (error instanceof UsageError && refusalFor(error.code)) || error;
    });
    // Someone else may have begun a conversation under this id at the same moment.
    if (!view) await this.open();

    // A message that is posted again may have had its reply, or be in the middle of it.
    const begun = await findReply(store, from, { to: messageId, onlyLatest: !reply });
    return this.stream(begun?.place ?? from, (reading) => replyTo(reading, messageId, { nonce }));
  }

  /** The browser has changed a reply, to decide on its calls, and goes on with its copy. */
  async goOn(had: UiMessage): Promise<Response> {
    const { store } = this;
    const view = await this.open();
    const messageId = had.id.slice(REPLY_PREFIX.length);
    const found =
      view &&
      had.id.startsWith(REPLY_PREFIX) &&
      (await findReply(store, view.journal.execution, { to: messageId }));
    if (!found) throw new Refusal(404, 'This chat has no such reply.');
    await decide(this.options.client, view, had, this.access);
    return this.stream(found.place, (reading) => replyTo(reading, messageId, { had }));
  }

  async delete(): Promise<Response> {
    await this.open();
    await this.options.client.delete(this.id);
    return new Response(null, { status: 204, headers: NO_STORE });
  }

  /** Undefined if the conversation has not begun. One of another agent, or with other vars, is not the caller's. */
  private async open(): Promise<RunView | undefined> {
    const found = await findIfUsed(this.store, this.id);
    if (!found) return undefined;
    const { agent } = this.options;
    if (found.type !== WORKFLOW_TYPE) throw new Refusal(403, WORDS.forbidden);
    const view = await readRun(this.store, this.id, { text: false });
    const isOwn =
      view.report.agent === (typeof agent === 'string' ? agent : agent.name) &&
      varsHashOf(view) === varsHash(this.access.vars) &&
      !parentOf(view);
    if (isOwn) return view;
    if (wasRefused(view)) return undefined;
    throw new Refusal(403, WORDS.forbidden);
  }

  private stream(from: Place | undefined, read: (reading: Reading) => AsyncGenerator<Chunk[]>): Response {
    const { store, id, access } = this;
    return eventStream(
      (signal) =>
        read({ store, id, from, signal, mayApprove: access.mayApprove, reasoning: access.reasoning }),
      this.options.onError,
    );
  }
}
