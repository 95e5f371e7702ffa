// The list of runs. Its filters and its page are in the address.
import { STOP_REASONS } from '../../core/guard/diagnosis';
import { FAILURE_REASONS, STATUSES } from '../../core/run/report';
import type { RunRow } from '../../client/list-page';
import { go, Link, type Place } from './address';
import { Badge, Empty, LabelTags, Table, When } from './parts/basics';
import { capital, words } from './parts/format';
import { Loaded } from './parts/states';
import { useRead } from './server';

export const PERIODS = { '24h': 'Last 24 hours', '7d': 'Last 7 days', '30d': 'Last 30 days' };
const REASONS = Object.fromEntries(
  [...STOP_REASONS, ...FAILURE_REASONS].map((code) => [code, capital(words(code))]),
);

export function Runs({ place }: { place: Place }) {
  const { view, after, ...filters } = place;
  const loading = useRead('runs', { ...filters, after }, after ? Infinity : 5000);
  const first = { ...filters, view: 'runs' };
  const isFiltered = Object.keys(filters).length > 0;
  return (
    <>
      <header class="top">
        <h1>{filters.parent ? `Runs under ${filters.parent}` : 'Runs'}</h1>
        <form class="buttons" role="search" onSubmit={(event) => go({ view: 'run', ...submitted(event) })}>
          <input name="id" aria-label="The id of a run" placeholder="Open a run by its id" required />
          <button>Open</button>
        </form>
      </header>
      <nav class="tabs" aria-label="Status">
        {[undefined, ...STATUSES, 'stuck'].map((status) => (
          <Link to={{ ...first, status }} current={status === filters.status}>
            {capital(status ?? 'all')}
          </Link>
        ))}
      </nav>
      <form
        class="filters"
        key={JSON.stringify(filters)}
        onSubmit={(event) => go({ ...first, ...submitted(event) })}
      >
        <label>
          Agent
          <input name="agent" defaultValue={filters.agent} placeholder="Any" />
        </label>
        <label>
          Label
          <input name="label" defaultValue={filters.label} placeholder="name=value" />
        </label>
        <Choice name="reason" label="Reason" value={filters.reason} choices={REASONS} />
        <Choice name="since" label="Changed" value={filters.since} choices={PERIODS} />
        <div class="buttons">
          <button>Filter</button>
          {isFiltered && <Link to={{ view: 'runs' }}>Clear</Link>}
          {filters.until && <small>Up to {filters.until}</small>}
        </div>
      </form>
      <Loaded from={loading}>
        {({ rows, next }) => (
          <>
            {rows.length > 0 ? (
              <div class="card runs">
                <Table columns={COLUMNS} rows={rows.map(rowOf)} />
              </div>
            ) : isFiltered || after ? (
              <Empty title="No run matches">Loosen a filter, or clear them all.</Empty>
            ) : (
              <Empty title="No runs yet">
                A run shows here as soon as it starts. Try one with: <code>loopfuse run "your task"</code>
              </Empty>
            )}
            <div class="buttons pages">
              {after && (
                <Link class="button" to={first}>
                  Newest
                </Link>
              )}
              {next && (
                <Link class="button" to={{ ...first, after: next }}>
                  Older
                </Link>
              )}
            </div>
          </>
        )}
      </Loaded>
    </>
  );
}

function submitted(event: SubmitEvent): Place {
  event.preventDefault();
  const fields = [...new FormData(event.target as HTMLFormElement)];
  return Object.fromEntries(fields.map(([name, value]) => [name, (value as string).trim()]));
}

function Choice(props: { name: string; label: string; value?: string; choices: Record<string, string> }) {
  const { value = '', choices } = props;
  // The address may hold a value that is not offered, such as a date.
  const all = { '': 'Any', ...choices, ...(value && !(value in choices) && { [value]: value }) };
  return (
    <label>
      {props.label}
      <select name={props.name}>
        {Object.entries(all).map(([each, text]) => (
          <option value={each} selected={each === value}>
            {text}
          </option>
        ))}
      </select>
    </label>
  );
}

const COLUMNS = { Run: 'wide', Status: 'plain', Agent: 'extra', Spend: 'figure', Changed: 'figure' } as const;

const rowOf = (run: RunRow) => ({
  cells: [
    <>
      <Link class="title" to={{ view: 'run', id: run.id }}>
        {run.title || run.id}
      </Link>
      <div class="about">
        <code>{run.id}</code>
        {run.kind === 'conversation' && <small>conversation</small>}
        <LabelTags labels={run.labels} />
      </div>
      {run.stuck && <small class="bad">{capital(run.stuck)}</small>}
    </>,
    run.spend === undefined && run.status === 'running' ? (
      <span class="badge quiet">Needs a worker</span>
    ) : (
      <Badge {...run} />
    ),
    run.agent,
    run.spend?.replace(/( \(|,).*/, ''),
    <When time={run.updatedAt} />,
  ],
});
