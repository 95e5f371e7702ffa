// The customer's chats, by the day of their last change.
import { useEffect, useState } from 'react';
import * as api from './api';

function dayOf({ updatedAt }: api.ListedChat) {
  const date = new Date(updatedAt);
  const isToday = date.toDateString() === new Date().toDateString();
  return isToday ? 'Today' : date.toLocaleDateString(undefined, { dateStyle: 'medium' });
}

interface Props {
  /** The chat on the page, which has a title once it has a message. */
  id: string;
  title?: string;
  busy: boolean;
  /** On a phone, the list takes the place of the chat. */
  isOpen: boolean;
}

export function Chats({ id, title, busy, isOpen }: Props) {
  const [listed, setListed] = useState<api.ListedChat[]>([]);
  const [problem, setProblem] = useState('');

  async function load() {
    try {
      setListed(await api.getChats());
      setProblem('');
    } catch (error) {
      setProblem(`Your chats did not load. ${api.inWords(error)}`);
    }
  }
  useEffect(() => api.onChangeElsewhere(load), []);
  useEffect(() => void (busy || load()), [busy]);

  async function remove(chat: api.ListedChat) {
    if (!confirm('Delete this chat and its photos? This cannot be undone.')) return;
    try {
      await api.deleteChat(chat.id);
      api.tellOtherTabs(chat.id);
      if (chat.id === id) location.replace('/');
      else setListed((all) => all.filter((other) => other.id !== chat.id));
    } catch (error) {
      setProblem(`Not deleted. ${api.inWords(error)}`);
    }
  }

  // Temporal's list lags a moment behind a chat that has just begun.
  const isMissing = title !== undefined && !listed.some((chat) => chat.id === id);
  const chats = isMissing ? [{ id, title, updatedAt: new Date().toISOString() }, ...listed] : listed;

  return (
    <nav aria-label="Your chats" className={isOpen ? 'open' : undefined}>
      <a className="new" href="/">
        New chat
      </a>
      {problem && <p className="notice">{problem}</p>}
      {[...new Set(chats.map(dayOf))].map((day) => (
        <section key={day}>
          <h2 className="quiet">{day}</h2>
          {chats
            .filter((chat) => dayOf(chat) === day)
            .map((chat) => (
              <p key={chat.id} aria-current={chat.id === id}>
                <a href={`?chat=${encodeURIComponent(chat.id)}`}>{chat.title || 'A photo'}</a>
                <button
                  className="link"
                  aria-label={`Delete ${chat.title || 'A photo'}`}
                  onClick={() => remove(chat)}
                >
                  Delete
                </button>
              </p>
            ))}
        </section>
      ))}
    </nav>
  );
}
