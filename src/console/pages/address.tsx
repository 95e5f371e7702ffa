// Where the person is. It is all in the query, so that any screen can be bookmarked and the console needs one route.
import type { ComponentChildren } from 'preact';
import { useEffect, useState } from 'preact/hooks';

const OWN = [
  'view',
  'id',
  'status',
  'reason',
  'agent',
  'label',
  'since',
  'until',
  'parent',
  'after',
  'days',
] as const;

export type Place = Partial<Record<(typeof OWN)[number], string>>;

/** It keeps what is not the console's own, such as a token. */
export function addressOf(place: Partial<Record<string, string>>): string {
  const query = new URLSearchParams(location.search);
  for (const name of OWN) query.delete(name);
  for (const [name, value] of Object.entries(place)) if (value) query.set(name, value);
  return `?${query}`;
}

function here(): Place {
  const query = new URLSearchParams(location.search);
  return Object.fromEntries(OWN.filter((name) => query.get(name)).map((name) => [name, query.get(name)]));
}

export function go(place: Place): void {
  history.pushState(null, '', addressOf(place));
  dispatchEvent(new PopStateEvent('popstate'));
  scrollTo(0, 0);
}

export function usePlace(): Place {
  const [place, setPlace] = useState(here);
  useEffect(() => addEventListener('popstate', () => setPlace(here())), []);
  return place;
}

export function Link(props: { to: Place; class?: string; current?: boolean; children: ComponentChildren }) {
  function follow(event: MouseEvent) {
    if (event.ctrlKey || event.metaKey || event.shiftKey || event.altKey) return;
    event.preventDefault();
    go(props.to);
  }
  return (
    <a
      href={addressOf(props.to)}
      class={props.class}
      aria-current={props.current ? 'page' : undefined}
      onClick={follow}
    >
      {props.children}
    </a>
  );
}
