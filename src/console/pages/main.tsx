// The console in a browser.
import { render } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { Viewer } from '../shapes';
import { Link, usePlace } from './address';
import { Inbox } from './inbox/inbox';
import { Overview } from './overview';
import { LabelTags } from './parts/basics';
import { capital } from './parts/format';
import { Loaded } from './parts/states';
import { RunScreen } from './run/run-screen';
import { Runs } from './runs';
import { useRead, ViewerContext } from './server';

function Console({ viewer }: { viewer: Viewer }) {
  const place = usePlace();
  const { view = 'overview', id } = place;
  const inbox = useRead('inbox', {}, view === 'inbox' ? 1000 : 15_000);
  useEffect(() => void (view === 'inbox' && inbox.reload()), [view]);
  const main = useRef<HTMLElement>(null);
  const shown = useRef(view + id);
  useEffect(() => {
    document.title = `${view === 'run' ? id : capital(view)} · loopfuse`;
    // As after a page load, the keyboard goes on from the top of the new screen.
    if (shown.current !== view + id) main.current?.focus({ preventScroll: true });
    shown.current = view + id;
  }, [view, id]);

  function screen() {
    if (view === 'run' && id) return <RunScreen key={id} id={id} />;
    if (view === 'inbox') return <Inbox key={id} id={id} loading={inbox} />;
    return view === 'overview' ? <Overview place={place} /> : <Runs place={place} />;
  }
  return (
    <ViewerContext.Provider value={viewer}>
      <header class="bar">
        <b class="brand">loopfuse</b>
        <nav aria-label="Screens">
          <Link to={{}} current={view === 'overview'}>
            Overview
          </Link>
          <Link to={{ view: 'runs' }} current={view === 'runs' || view === 'run'}>
            Runs
          </Link>
          <Link to={{ view: 'inbox' }} current={view === 'inbox'}>
            Inbox {Boolean(inbox.data?.length) && <span class="badge held">{inbox.data?.length}</span>}
          </Link>
        </nav>
        <span class="viewer">
          <LabelTags labels={viewer.labels} /> {viewer.by}
          {viewer.may.length === 0 && ' (read only)'}
        </span>
      </header>
      <main ref={main} tabIndex={-1}>
        {screen()}
      </main>
    </ViewerContext.Provider>
  );
}

const Start = () => <Loaded from={useRead('viewer')}>{(viewer) => <Console viewer={viewer} />}</Loaded>;

render(<Start />, document.getElementById('console')!);
