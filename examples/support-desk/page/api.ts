// What the page asks of the server.
import type { UIMessage } from 'ai';
import type { OutcomeData, SpendData, StopData, WaitingData } from 'loopfuse/http';

export type Message = UIMessage<
  unknown,
  { spend: SpendData; stop: StopData; waiting: WaitingData; outcome: OutcomeData },
  {
    list_orders: { input: object; output: unknown };
    ask_customer: { input: { question: string; choices: string[] }; output: unknown };
    refund: { input: { order: string; usd: number }; output: string };
  }
>;

export interface ListedChat {
  id: string;
  title?: string;
  updatedAt: string;
}

const PAGE = 30;

export const chatUrl = (id: string) => `/api/chat/${encodeURIComponent(id)}`;

async function request(url: string, init?: RequestInit) {
  const response = await fetch(url, init);
  if (!response.ok) throw new Error(await response.text());
  return response;
}

/** Asks for one message more than it gives, to learn whether there are older ones. */
export async function getMessages(id: string, before?: string) {
  const query = new URLSearchParams({ limit: `${PAGE + 1}`, ...(before && { before }) });
  const messages: Message[] = await (await request(`${chatUrl(id)}?${query}`)).json();
  return { page: messages.slice(-PAGE), hasOlder: messages.length > PAGE };
}

export const getChats = async (): Promise<ListedChat[]> => (await request('/api/chats')).json();

export const deleteChat = (id: string) => request(chatUrl(id), { method: 'DELETE' });

export const stopReply = (id: string) =>
  request(`${chatUrl(id)}/stop`, { method: 'POST', headers: { 'content-type': 'application/json' } });

/** `fetch` throws a TypeError when it gets no answer. Any other error has the server's words. */
export const inWords = (error: unknown) =>
  error instanceof TypeError ? 'The desk cannot be reached.' : (error as Error).message;

const tabs = new BroadcastChannel('support-desk');

export const tellOtherTabs = (id: string) => tabs.postMessage(id);

/** Listens for another tab's change to a chat, and for a return to this tab, as from another device. */
export function onChangeElsewhere(listener: (id?: string) => void) {
  const listening = new AbortController();
  tabs.addEventListener('message', ({ data }) => listener(data), listening);
  window.addEventListener('focus', () => listener(), listening);
  return () => listening.abort();
}
