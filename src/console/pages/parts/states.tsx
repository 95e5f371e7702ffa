// What a screen shows while it loads, and when it cannot.
import type { ComponentChildren } from 'preact';
import type { Trouble } from '../../shapes';
import type { Loading } from '../server';

const TITLES: Record<Trouble['code'], string> = {
  forbidden: 'No access',
  missing: 'Not found',
  refused: 'That did not work',
  lost: 'Too late',
  unreachable: 'No connection',
  broken: 'Something went wrong',
};

export function Problem({ trouble, children }: { trouble?: Trouble; children?: ComponentChildren }) {
  if (!trouble) return null;
  return (
    <div class={`notice ${trouble.code === 'lost' ? 'held' : 'bad'}`} role="alert">
      <p>
        <b>{TITLES[trouble.code]}.</b> {trouble.message}
      </p>
      {children}
    </div>
  );
}

/** What was loaded before stays in view under an error, unless it is gone or no longer this person's. */
export function Loaded<T>({
  from,
  children,
}: {
  from: Loading<T>;
  children: (data: T) => ComponentChildren;
}) {
  const { data, trouble, reload } = from;
  return (
    <>
      <Problem trouble={trouble}>
        <button onClick={reload}>Try again</button>
      </Problem>
      {data !== undefined && children(data)}
      {data === undefined && !trouble && (
        <p class="loading" role="status">
          Loading…
        </p>
      )}
    </>
  );
}
