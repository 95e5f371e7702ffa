// Vercel's own client, with no page around it.
import {
  AbstractChat,
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithApprovalResponses as approvalsGiven,
  lastAssistantMessageIsCompleteWithToolCalls as callsAnswered,
} from 'ai';

export const API = 'http://127.0.0.1/api/chat';

/** `handler` is called in place of `fetch`, so nothing is sent anywhere. */
export function browser(
  handler,
  { id = 'c1', messages = [], headers, transport, onChange, ...options } = {},
) {
  const posts = [];
  const state = {
    status: 'ready',
    messages: structuredClone(messages),
    pushMessage: (message) => state.replaceMessage(state.messages.length, message),
    popMessage: () => state.messages.pop(),
    replaceMessage(at, message) {
      state.messages = Object.assign([...state.messages], { [at]: structuredClone(message) });
      onChange?.(message);
    },
    snapshot: structuredClone,
  };
  async function fetch(url, init) {
    if (init.body) posts.push(JSON.parse(init.body));
    const response = await handler(new Request(url, init));
    const body = response.body?.pipeThrough(new TransformStream(), { signal: init.signal });
    return new Response(body, response);
  }
  const chat = new (class extends AbstractChat {})({
    id,
    state,
    transport: new DefaultChatTransport({ api: API, fetch, headers, ...transport }),
    sendAutomaticallyWhen: (given) => approvalsGiven(given) || callsAnswered(given),
    ...options,
  });
  return Object.assign(chat, { posts });
}

export const textIn = (message) => message?.parts.flatMap(({ text }) => text ?? []).join('|') ?? '';

export const toolsIn = (message) => message?.parts.filter(({ toolCallId }) => toolCallId) ?? [];

export const dataIn = (message, name) => message.parts.find(({ type }) => type === `data-${name}`)?.data;
