import { useChat } from '@ai-sdk/react';
import {
  DefaultChatTransport,
  lastAssistantMessageIsCompleteWithToolCalls as hasAnswers,
  type FileUIPart,
} from 'ai';
import type { WaitingData } from 'loopfuse/http';
import { useState } from 'react';
import { Composer } from './composer';
import { Part, type Message } from './part';

const OPENERS = ['My teapot arrived broken', 'Where is my lamp?', 'Keep checking until my lamp is here'];

const transport = new DefaultChatTransport<Message>({
  // The server has the history, so earlier photos need not be posted again.
  prepareSendMessagesRequest: ({ id, messages }) => ({ body: { id, messages: messages.slice(-1) } }),
  // A reply may end between the two requests of a reload.
  prepareReconnectToStreamRequest: ({ id }) => ({ api: `/api/chat/${id}/stream?replay` }),
});

/** A retried reply that says something else cannot be mended in place, but a new stream replaces it. */
const isRestart = (error: Error) => error.message.startsWith('The reply broke off');

export function Desk({ id, saved }: { id: string; saved: Message[] }) {
  const [waiting, setWaiting] = useState<WaitingData>(null);
  const chat = useChat<Message>({
    id,
    messages: saved,
    transport,
    resume: saved.length > 0,
    sendAutomaticallyWhen: hasAnswers,
    onData: (part) => part.type === 'data-waiting' && setWaiting(part.data),
    onFinish: () => setWaiting(null),
    onError: (error): unknown => isRestart(error) && setTimeout(chat.resumeStream),
  });
  const { messages, status, error } = chat;
  const busy = status === 'submitted' || status === 'streaming';
  const latest = messages.at(-1);
  const spend = messages.flatMap(({ parts }) => parts).findLast((part) => part.type === 'data-spend')?.data;

  const answer = (toolCallId: string, output: string) =>
    chat.addToolOutput({ tool: 'ask_customer', toolCallId, output });

  /** Words typed under a question answer it. Any other message withdraws the calls that wait. */
  async function send(text: string, files: FileUIPart[] = []) {
    if (busy) await chat.stop();
    const question = latest?.parts.findLast((part) => part.type === 'tool-ask_customer');
    if (question?.state === 'input-available' && files.length === 0) answer(question.toolCallId, text);
    else chat.sendMessage({ text, files });
  }

  return (
    <>
      <header>
        <h1>Support desk</h1>
        {spend && (
          <span id="spend">
            ${spend.usd.toFixed(3)} of ${spend.limitUsd.toFixed(2)} spent
          </span>
        )}
        <a href="/">New chat</a>
      </header>
      <main>
        <div role="log" aria-busy={busy}>
          {messages.length === 0 && (
            <section className="welcome">
              <h2>How can we help?</h2>
              {OPENERS.map((text) => (
                <button key={text} onClick={() => send(text)}>
                  {text}
                </button>
              ))}
            </section>
          )}
          {messages.map((message) => (
            <article key={message.id} className={message.role}>
              {message.parts.map((part, at) => (
                <Part key={at} part={part} isLatest={message === latest} busy={busy} onAnswer={answer} />
              ))}
            </article>
          ))}
          {busy && <p className="quiet">{waiting?.message ?? 'Working…'}</p>}
          {error && !isRestart(error) && (
            <p className="notice" role="alert">
              {error instanceof TypeError ? 'The connection was lost.' : error.message}{' '}
              {/* A message's id is taken once, so to post it again costs nothing and repeats nothing. */}
              <button onClick={() => chat.regenerate()}>Try again</button>
            </p>
          )}
        </div>
      </main>
      <Composer busy={busy && waiting?.for !== 'approval'} onSend={send} />
    </>
  );
}
