// What waits for a person, oldest first.
import { useRef, useState } from 'preact/hooks';
import type { WaitingCall } from '../../../client/inbox';
import { Link } from '../address';
import { Empty } from '../parts/basics';
import { Loaded } from '../parts/states';
import type { Loading } from '../server';
import { Request } from './request';

/** Each one that is shown reads its run's history. */
const AT_ONCE = 10;

const keyOf = ({ id, call, expiresAt }: WaitingCall) => JSON.stringify([id, call, expiresAt]);

/** With `id`, only the requests of that run, and of its subagents and items. */
export function Inbox({ loading, id }: { loading: Loading<WaitingCall[]>; id?: string }) {
  const [most, setMost] = useState(AT_ONCE);
  // One that has been shown keeps its place, or a click meant for it could approve the next.
  const shown = useRef(new Map<string, WaitingCall>()).current;
  const isWanted = (request: WaitingCall) => !id || id === request.id || request.id.startsWith(`${id}/`);
  const waiting = new Map(loading.data?.filter(isWanted).map((request) => [keyOf(request), request]));
  let open = [...shown.keys()].filter((key) => waiting.has(key)).length;
  for (const [key, request] of waiting)
    if (open < most && !shown.has(key)) {
      shown.set(key, request);
      open += 1;
    }

  return (
    <>
      <header class="top">
        <div>
          <h1>Inbox</h1>
          <p class="aside">
            {id
              ? [`Only the requests of ${id}. `, <Link to={{ view: 'inbox' }}>See all</Link>]
              : 'Calls that wait for a person, oldest first.'}
          </p>
        </div>
      </header>
      <Loaded from={loading}>
        {() => (
          <>
            {[...shown].map(([key, request]) => (
              <Request key={key} request={request} isGone={!waiting.has(key)} onDecided={loading.reload} />
            ))}
            {waiting.size === 0 && (
              <Empty title="Nothing waits for you">
                When an agent needs an approval or an answer, it shows here by itself.
              </Empty>
            )}
            {waiting.size > open && (
              <button onClick={() => setMost(most + AT_ONCE)}>Show more ({waiting.size - open} left)</button>
            )}
          </>
        )}
      </Loaded>
    </>
  );
}
