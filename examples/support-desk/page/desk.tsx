import { generateId } from 'ai';
import { useEffect, useState } from 'react';
import { inWords } from './api';
import { Chats } from './chats';
import { Composer, EMPTY } from './composer';
import { explain, mayHavePaid, Parts, textOf } from './message';
import { useConversation, type Draft } from './use-conversation';

const OPENERS = [
  'My teapot arrived broken',
  'Where is my lamp?',
  'What is your returns policy?',
  'Keep checking until my lamp is here',
];

export function Desk({ id, isNew }: { id: string; isNew: boolean }) {
  const chat = useConversation(id, isNew);
  const { messages, busy, waiting, outage } = chat;
  const [draft, setDraft] = useState(EMPTY);
  const [problem, setProblem] = useState('');
  const [showsChats, setShowsChats] = useState(false);

  const latest = messages.at(-1);
  const spend = messages.flatMap(({ parts }) => parts).findLast((part) => part.type === 'data-spend')?.data;
  const stop = latest?.parts.find((part) => part.type === 'data-stop')?.data;
  const waitsForStaff = waiting?.for === 'approval';
  // An edit or a new try replaces all that follows, and a refund must stay on the page.
  const lastRefund = messages.findLastIndex(mayHavePaid);

  // The connection was lost, but the message had got through.
  const hasArrived = messages.some(({ id }) => id === draft.id);
  useEffect(() => {
    if (!hasArrived) return;
    setDraft(EMPTY);
    setProblem('');
  }, [hasArrived]);

  function standing() {
    if (outage) return 'Reconnecting…';
    if (busy) return waitsForStaff ? 'Waiting for our staff' : 'Replying…';
    return stop && explain(stop).heading;
  }

  function attempt(work: Promise<unknown>) {
    setProblem('');
    work.catch((error) => setProblem(inWords(error)));
  }

  /** A message that is not taken goes back to the box, before whatever has been typed since. */
  function send(given: Draft) {
    const sent = { ...given, id: given.id ?? generateId() };
    setDraft(EMPTY);
    setProblem('');
    chat.send(sent).catch((error) => {
      setProblem(`Not sent. ${inWords(error)}`);
      setDraft(({ text }) => (text ? { ...sent, id: undefined, text: `${sent.text}\n${text}` } : sent));
    });
  }

  return (
    <>
      <Chats id={id} title={messages[0] && textOf(messages[0])} busy={busy} isOpen={showsChats} />
      <header>
        <button aria-expanded={showsChats} onClick={() => setShowsChats(!showsChats)}>
          Chats
        </button>
        <h1>Support desk</h1>
        <span role="status">{standing()}</span>
        {spend && <span id="spend">${spend.usd.toFixed(3)} spent</span>}
      </header>
      <main>
        <div role="log" aria-busy={busy || !chat.isLoaded}>
          {chat.hasOlder && (
            <button className="link" onClick={() => attempt(chat.showOlder())}>
              Show older messages
            </button>
          )}
          {chat.isLoaded && messages.length === 0 && (
            <section className="welcome">
              <h2>How can we help?</h2>
              {OPENERS.map((text) => (
                <button key={text} onClick={() => send({ text, files: [] })}>
                  {text}
                </button>
              ))}
            </section>
          )}
          {messages.map((message, at) => {
            const { id, role, parts } = message;
            const files = parts.filter((part) => part.type === 'file');
            const mayChange = !busy && at > lastRefund;
            return (
              <article key={id} className={role}>
                <Parts
                  message={message}
                  isLatest={message === latest}
                  waitsForStaff={waitsForStaff}
                  onAnswer={(call, choice) => attempt(chat.answer(call, choice))}
                />
                {mayChange && role === 'user' && (
                  <button
                    className="link"
                    onClick={() => setDraft({ text: textOf(message), files, replaces: id })}
                  >
                    Edit
                  </button>
                )}
                {mayChange && role === 'assistant' && message === latest && (
                  <button className="link" onClick={() => attempt(chat.tryAgain())}>
                    Try again
                  </button>
                )}
              </article>
            );
          })}
          {busy && !waitsForStaff && <p className="quiet">{waiting?.message ?? 'Working…'}</p>}
        </div>
      </main>
      <Composer
        draft={draft}
        problem={problem || outage}
        maySend={chat.isLoaded && (!busy || waitsForStaff)}
        onChange={setDraft}
        onSend={() => send(draft)}
        onStop={busy ? () => attempt(chat.stop()) : undefined}
      />
    </>
  );
}
