// A run's page in the console: the shared view, kept live, with what a person can do.
import { useEffect, useMemo, useState } from 'preact/hooks';
import { isOpen } from '../../../core/run/report';
import { plural } from '../../../core/text';
import type { LiveRunPage } from '../../shapes';
import { addressOf, Link } from '../address';
import { Loaded } from '../parts/states';
import { Passage } from '../parts/text';
import { useRead } from '../server';
import { Operate } from './operate';
import { RunView } from './run-view';
import { SettingContext, type Setting } from './setting';

export const settingFor = (id: string): Setting => ({
  linkTo: (other) => <Link to={{ view: 'run', id: other }}>{other}</Link>,
  fileAddress: (sha256) => addressOf({ api: 'file', id, sha256 }),
});

export function RunScreen({ id }: { id: string }) {
  const loading = useRead('run', { id }, (page) => (page && isOpen(page.report) ? 2000 : 5000));
  return (
    <SettingContext.Provider value={useMemo(() => settingFor(id), [id])}>
      <Loaded from={loading}>{(page) => <Live page={page} reload={loading.reload} />}</Loaded>
    </SettingContext.Provider>
  );
}

function Live({ page, reload }: { page: LiveRunPage; reload: () => void }) {
  const { id, status, pendingApprovals = [], pendingCalls = [] } = page.report;
  const waiting = pendingApprovals.length + pendingCalls.length;
  const prompt = [
    waiting > 0 && (
      <Link class="button primary" to={{ view: 'inbox', id }}>
        Review {plural(waiting, 'request')}
      </Link>
    ),
    page.kind === 'job' && (
      <Link class="button" to={{ view: 'runs', parent: id }}>
        See its items
      </Link>
    ),
  ];
  const draft = status === 'running' && page.kind !== 'job' && <Draft page={page} reload={reload} />;
  return (
    <RunView page={page} actions={<Operate page={page} reload={reload} />} prompt={prompt} draft={draft} />
  );
}

interface News {
  cursor?: string;
  turn?: number;
  text?: string;
}

/** Where each run's stream got to, so that it need not be read from its start again. */
const cursors = new Map<string, string | undefined>();

/** The reply that the model is writing. Any other news has the page read again. */
function Draft({ page: { report }, reload }: { page: LiveRunPage; reload: () => void }) {
  const { id } = report;
  const [{ turn = 0, text }, setDraft] = useState<News>({});
  useEffect(() => {
    let source: EventSource | undefined;
    const close = () => source?.close();
    function open() {
      // A browser allows few connections to one server, so a tab that is out of view gives its own up.
      if (document.hidden) return close();
      if (source && source.readyState !== EventSource.CLOSED) return;
      source = new EventSource(addressOf({ api: 'watch', id, cursor: cursors.get(id) }));
      source.onerror = close;
      source.onmessage = ({ data }: MessageEvent<string>) => {
        if (data === '[DONE]') return close();
        const news = JSON.parse(data) as News;
        cursors.set(id, news.cursor);
        if (news.text === undefined) reload();
        else setDraft(news);
      };
    }
    open();
    const timer = setInterval(open, 1000);
    return () => (clearInterval(timer), close());
  }, [id]);

  return (
    <section class="turn draft">
      <p class="loading">At work…</p>
      {text && turn > report.turns && <Passage text={text} kind="markdown" />}
    </section>
  );
}
