// The pages' calls to the handler.
import { createContext } from 'preact';
import { useEffect, useMemo, useRef, useState } from 'preact/hooks';
import type { Action, Done } from '../actions';
import type { Reads } from '../reads';
import type { Trouble, Viewer } from '../shapes';
import { addressOf } from './address';

export const ViewerContext = createContext<Viewer>({ by: '', may: [] });

type Answer<T> = { data?: T; trouble?: Trouble };

const NO_SERVER: Trouble = {
  code: 'unreachable',
  message:
    'The console’s server does not answer. Check your connection, and that the server is still running.',
};
const SIGNED_OUT: Trouble = {
  code: 'forbidden',
  message: 'You are no longer signed in. Sign in, or open the address that "loopfuse ui" printed last.',
};

async function ask<T>(address: string, init?: RequestInit): Promise<Answer<T>> {
  try {
    const response = await fetch(address, { ...init, redirect: 'manual' });
    if (response.status === 204) return {};
    if (response.status === 401 || response.type === 'opaqueredirect') return { trouble: SIGNED_OUT };
    const body: unknown = await response.json();
    return response.ok ? { data: body as T } : { trouble: { ...NO_SERVER, ...(body as Trouble) } };
  } catch {
    return { trouble: NO_SERVER };
  }
}

export interface Loading<T> extends Answer<T> {
  reload: () => void;
}

/** A reading that took long is not repeated at once, so that an open tab never keeps Temporal busy. */
const REST_PER_WORK = 2;
const LEAST_REST_MS = 750;

/** Reads a route, and again `everyMs` while the tab is in view. */
export function useRead<Name extends keyof Reads>(
  api: Name,
  query: Partial<Record<string, string>> = {},
  everyMs: number | ((data?: Reads[Name]) => number) = Infinity,
): Loading<Reads[Name]> {
  const address = addressOf({ ...query, api });
  const [state, setState] = useState<Answer<Reads[Name]> & { address?: string }>({});
  const pace = useRef(everyMs);
  pace.current = everyMs;
  const reader = useMemo(() => {
    let data: Reads[Name] | undefined;
    let timer: number | undefined;
    let readAt = -Infinity;
    let [isBusy, isAsked, isOver] = [false, false, false];
    async function read() {
      clearTimeout(timer);
      isAsked = isBusy;
      if (isBusy || isOver) return;
      isBusy = true;
      const began = Date.now();
      const knows = data && 'version' in data ? `&knows=${String(data.version)}` : '';
      const { data: fresh = data, trouble } = await ask<Reads[Name]>(address + knows);
      [isBusy, readAt] = [false, Date.now()];
      if (isOver) return;
      data = !trouble || trouble.code === 'unreachable' || trouble.code === 'broken' ? fresh : undefined;
      setState({ address, data, trouble });
      const everyMs = pace.current;
      const usual =
        trouble?.code === 'unreachable' ? 3000 : typeof everyMs === 'number' ? everyMs : everyMs(data);
      const pause = Math.max(
        isAsked ? LEAST_REST_MS : usual,
        REST_PER_WORK * (trouble ? 0 : Date.now() - began),
      );
      if (pause < Infinity) timer = window.setTimeout(readIfSeen, pause);
    }
    /** News that comes in a burst is read once. */
    function readSoon() {
      if (!isBusy && Date.now() - readAt >= LEAST_REST_MS) return void read();
      if (isAsked) return;
      isAsked = true;
      clearTimeout(timer);
      if (!isBusy) timer = window.setTimeout(readIfSeen, LEAST_REST_MS);
    }
    const readIfSeen = () => void (document.hidden || read());
    return { reload: readSoon, readIfSeen, end: () => (isOver = true) };
  }, [address]);

  useEffect(() => {
    reader.reload();
    document.addEventListener('visibilitychange', reader.readIfSeen);
    return () => {
      reader.end();
      document.removeEventListener('visibilitychange', reader.readIfSeen);
    };
  }, [reader]);
  return { ...(state.address === address && state), reload: reader.reload };
}

export function useAction() {
  const [state, setState] = useState<{ isBusy?: boolean; trouble?: Trouble }>({});
  async function send(action: Action): Promise<Done | undefined> {
    setState({ isBusy: true });
    const headers = { 'content-type': 'application/json' };
    const { data, trouble } = await ask<Done>(addressOf({}), {
      method: 'POST',
      headers,
      body: JSON.stringify(action),
    });
    setState({ trouble });
    return data;
  }
  return { ...state, send };
}

export const AWAITS_WORKER = 'No worker has acted on it yet. It is stored, and takes effect when one does.';
