// `useChat`, kept in step with the server, which has the only true copy of a conversation.
import { Chat, useChat } from '@ai-sdk/react';
import {
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithToolCalls as hasUnsentAnswer,
  type FileUIPart,
} from 'ai';
import type { WaitingData } from 'loopfuse/http';
import { useEffect, useRef, useState } from 'react';
import * as api from './api';
import type { Message } from './api';

export interface Draft {
  text: string;
  files: FileUIPart[];
  /** Kept when a sending fails. The server takes an id once, so to send it again repeats nothing. */
  id?: string;
  /** The id of the message that is being edited. */
  replaces?: string;
}

const RETRY_MS = 1000;

/** The server's answer to the latest post. */
let posted: Promise<unknown> | undefined;

const transportFor = (id: string) =>
  new DefaultChatTransport<Message>({
    // The server has the history, so earlier photos need not be posted again.
    prepareSendMessagesRequest: ({ messages, trigger, messageId }) => ({
      body: { id, trigger, messageId, messages: messages.slice(-1) },
    }),
    // A reply may end between the request for the messages and this one.
    prepareReconnectToStreamRequest: () => ({ api: `${api.chatUrl(id)}/stream?replay` }),
    fetch(url, init) {
      const response = fetch(url, init);
      if (init?.method === 'POST') posted = response.then(() => api.tellOtherTabs(id), Boolean);
      return response;
    },
  });

/** A reply ends with its spend or its stop. So does one that waits for the customer's answer. */
const isUnderWay = (latest?: Message) =>
  latest && !latest.parts.some(({ type }) => type === 'data-spend' || type === 'data-stop');

export function useConversation(id: string, isNew: boolean) {
  const [waiting, setWaiting] = useState<WaitingData>(null);
  const [isLoaded, setLoaded] = useState(isNew);
  const [hasOlder, setHasOlder] = useState(false);
  const [outage, setOutage] = useState('');
  const [chat] = useState(
    () =>
      new Chat<Message>({
        id,
        transport: transportFor(id),
        onData: (part) => part.type === 'data-waiting' && setWaiting(part.data),
        onFinish: () => setWaiting(null),
      }),
  );
  const { messages, status } = useChat({ chat });
  /** Each refresh or post takes over from the one before it. */
  const latest = useRef<{ isPost?: true }>({});

  /** Shows what the server has, and follows the reply under way until it has ended, through any break. */
  async function refresh() {
    if (latest.current.isPost) return;
    const mine = (latest.current = {});
    while (latest.current === mine) {
      try {
        await chat.stop();
        const { page, hasOlder } = await api.getMessages(id);
        if (latest.current !== mine) return;
        const at = chat.messages.findIndex((message) => message.id === page[0]?.id);
        chat.messages = at > 0 ? [...chat.messages.slice(0, at), ...page] : page;
        if (at <= 0) setHasOlder(hasOlder);
        setLoaded(true);
        setOutage('');
        if (!isUnderWay(page.at(-1))) return;
        await chat.resumeStream();
      } catch (error) {
        setOutage(api.inWords(error));
      }
      await new Promise((resolve) => setTimeout(resolve, RETRY_MS));
    }
  }

  /** If the server does not take the change, this undoes it on the page, and throws the cause. */
  async function post(change: () => Promise<void>) {
    const mine = (latest.current = { isPost: true });
    setOutage('');
    await chat.stop();
    const before = chat.messages;
    await change();
    if (latest.current !== mine) return;
    const refusal = (chat.lastMessage?.role === 'user' || hasUnsentAnswer(chat)) && chat.error;
    if (refusal) chat.messages = before;
    latest.current = {};
    api.tellOtherTabs(id);
    void refresh();
    if (refusal) throw refusal;
  }

  const answer = (toolCallId: string, output: string) =>
    post(async () => {
      await chat.addToolOutput({ tool: 'ask_customer', toolCallId, output });
      await chat.sendMessage();
    });

  /** Words typed under a question answer it. Any other message withdraws the calls that wait. */
  function send({ id, text, files, replaces }: Draft) {
    const question = chat.lastMessage?.parts.findLast((part) => part.type === 'tool-ask_customer');
    if (question?.state === 'input-available' && files.length === 0 && !replaces)
      return answer(question.toolCallId, text);
    return post(() =>
      chat.sendMessage({ id, messageId: replaces, parts: [...files, { type: 'text', text }] }),
    );
  }

  async function showOlder() {
    const oldest = chat.messages[0];
    const { page, hasOlder } = await api.getMessages(id, oldest.id);
    if (chat.messages[0] !== oldest) return;
    chat.messages = [...page, ...chat.messages];
    setHasOlder(hasOlder);
  }

  /** `chat.stop()` would only stop listening. The server's Stop must not overtake the message that it is for. */
  async function stop() {
    await posted;
    await api.stopReply(id);
  }

  useEffect(() => {
    if (!isNew) void refresh();
    return api.onChangeElsewhere((changed = id) => changed === id && refresh());
  }, []);

  const busy = status === 'submitted' || status === 'streaming';
  const tryAgain = () => post(() => chat.regenerate({ messageId: chat.lastMessage?.id }));
  return { messages, isLoaded, hasOlder, busy, waiting, outage, send, answer, tryAgain, stop, showOlder };
}
