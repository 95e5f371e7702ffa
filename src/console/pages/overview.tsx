// Where the money went, how runs ended, and what needs a person.
import type { ComponentChildren } from 'preact';
import type { SpendRow } from '../../client/spend/spend';
import { formatUsd } from '../../core/budget/money';
import type { PoolReport } from '../../core/budget/pool';
import { plural } from '../../core/text';
import type { Reads } from '../reads';
import { Link, type Place } from './address';
import { Badge, Card, Empty, Figure, Meter, TONES } from './parts/basics';
import { count, percent, utc } from './parts/format';
import { Loaded } from './parts/states';
import { Folded } from './parts/text';
import { useRead } from './server';

type Figures = Reads['overview'];

const DAY_MS = 86_400_000;
const PERIODS = { 1: 'Today', 7: '7 days', 30: '30 days' };
const MOST_BARS = { unfolded: 6, all: 100 };

const sum = (values: number[]) => values.reduce((total, value) => total + value, 0);

export function Overview({ place }: { place: Place }) {
  const length = Object.hasOwn(PERIODS, place.days ?? '') ? Number(place.days) : 7;
  const days = Array.from({ length }, (_, at) =>
    new Date(Date.now() - (length - 1 - at) * DAY_MS).toISOString().slice(0, 10),
  );
  const loading = useRead('overview', { since: days[0] }, 15_000);
  return (
    <>
      <header class="top">
        <h1>Overview</h1>
        <nav class="tabs" aria-label="Period">
          {Object.entries(PERIODS).map(([each, name]) => (
            <Link to={{ days: each }} current={Number(each) === length}>
              {name}
            </Link>
          ))}
        </nav>
      </header>
      <Loaded from={loading}>{(figures) => <Panels figures={figures} days={days} />}</Loaded>
    </>
  );
}

function Panels({ figures, days }: { figures: Figures; days: string[] }) {
  const { spend, endings, pools, seesBackTo, unreadable } = figures;
  const runs = (filters: Place): Place => ({ view: 'runs', since: days[0], ...filters });
  const hasSpend = spend.day.length > 0;
  return (
    <>
      {unreadable > 0 && (
        <p class="notice held">
          The console leaves out {plural(unreadable, 'run')} that it cannot decode. Give it their payload
          codec, as with: <code>loopfuse ui --data-converter FILE</code>
        </p>
      )}
      <Headlines figures={figures} />
      {!hasSpend && (
        <Empty title="Nothing was spent in this period">
          Choose a longer one, or start a run with: <code>loopfuse run "your task"</code>
        </Empty>
      )}
      {hasSpend && days.length > 1 && <Days days={days} rows={spend.day} />}
      <div class="panels">
        {endings.length > 0 && <Endings endings={endings} linkTo={runs} />}
        <Shares title="By agent" rows={spend.agent} linkTo={(agent) => runs({ agent })} />
        {Object.entries(spend.labels).map(([name, rows]) => (
          <Shares
            title={`By ${name}`}
            rows={rows}
            linkTo={(value) => value !== '(none)' && runs({ label: `${name}=${value}` })}
          />
        ))}
        <Shares title="By model" rows={spend.model} />
        {pools.length > 0 && <Pools pools={pools} />}
      </div>
      <p class="aside">
        Days are in UTC. Temporal’s retention may have deleted what was spent before {utc(seesBackTo)}.
      </p>
    </>
  );
}

function Headlines({ figures: { spend, heldUsd, endings, waiting, stuck } }: { figures: Figures }) {
  const unconfirmed = sum(spend.day.map(({ unconfirmedUsd }) => unconfirmedUsd));
  const apart = [
    unconfirmed > 0 && `${formatUsd(unconfirmed)} of it is unconfirmed.`,
    heldUsd > 0 && `${formatUsd(heldUsd)} more is held for work under way.`,
  ];
  const ended = sum(endings.map(({ runs }) => runs));
  const answered = endings.find(({ status }) => status === 'answered')?.runs ?? 0;
  return (
    <ul class="figures">
      <Figure
        label="Spent"
        value={formatUsd(sum(spend.day.map(({ usd }) => usd)))}
        note={apart.filter(Boolean).join(' ') || 'All of it is confirmed'}
      />
      <Figure
        label="Runs that ended"
        value={count(ended)}
        note={ended > 0 && `${percent(answered, ended)} answered`}
      />
      <Figure
        label="Waiting for a person"
        value={count(waiting)}
        tone={waiting ? 'busy' : ''}
        note={waiting ? <Link to={{ view: 'inbox' }}>Open the inbox</Link> : 'Nothing to decide'}
      />
      <Figure
        label="Stuck"
        value={count(stuck)}
        tone={stuck ? 'bad' : ''}
        note={stuck ? <Link to={{ view: 'runs', status: 'stuck' }}>See why</Link> : 'Nothing is held up'}
      />
    </ul>
  );
}

function Days({ days, rows }: { days: string[]; rows: SpendRow[] }) {
  const spent = new Map(rows.map(({ key, usd }) => [key, usd]));
  const most = Math.max(...spent.values());
  return (
    <Card title="Spend by day">
      <ol class={days.length > 7 ? 'days many' : 'days'}>
        {days.map((day) => {
          const usd = spent.get(day) ?? 0;
          const name = new Date(day).toLocaleDateString('en', {
            month: 'short',
            day: 'numeric',
            timeZone: 'UTC',
          });
          return (
            <li class={usd === most ? 'peak' : undefined}>
              <Link to={{ view: 'runs', since: day, until: day }}>
                <b>{usd > 0 && formatUsd(usd)}</b>
                <span
                  class={usd > 0 ? 'column' : 'column nothing'}
                  style={{ height: `calc((100% - 46px) * ${usd / (most || 1)})` }}
                />
                <span>{name}</span>
              </Link>
            </li>
          );
        })}
      </ol>
    </Card>
  );
}

function Bars({ children }: { children: ComponentChildren[] }) {
  const rest = children.slice(MOST_BARS.unfolded, MOST_BARS.all);
  return (
    <>
      <ul class="bars">{children.slice(0, MOST_BARS.unfolded)}</ul>
      {rest.length > 0 && (
        <Folded title={`The next ${rest.length}, of ${count(children.length)} in all`}>
          <ul class="bars">{rest}</ul>
        </Folded>
      )}
    </>
  );
}

function Shares({
  title,
  rows,
  linkTo,
}: {
  title: string;
  rows: SpendRow[];
  linkTo?: (key: string) => Place | false;
}) {
  if (rows.length === 0) return null;
  return (
    <Card title={title}>
      <Bars>
        {rows.map(({ key, usd, runs }) => {
          const place = linkTo?.(key);
          return (
            <li>
              <span>
                {place ? <Link to={place}>{key}</Link> : key} <small>{plural(runs, 'run')}</small>
              </span>
              <span>{formatUsd(usd)}</span>
              <Meter used={usd} of={rows[0]!.usd} />
            </li>
          );
        })}
      </Bars>
    </Card>
  );
}

function Endings({ endings, linkTo }: { endings: Figures['endings']; linkTo: (filters: Place) => Place }) {
  return (
    <Card title="How runs ended">
      <Bars>
        {endings.map(({ status, reason, runs }) => (
          <li class={TONES[status]}>
            <Link to={linkTo({ status, reason })}>
              <Badge status={status} reason={reason} />
            </Link>
            <span>{count(runs)}</span>
            <Meter used={runs} of={endings[0]!.runs} />
          </li>
        ))}
      </Bars>
    </Card>
  );
}

const usedOf = ({ spentUsd, limitUsd }: PoolReport) => (limitUsd > 0 ? spentUsd / limitUsd : 1);

/** The fullest first. */
function Pools({ pools }: { pools: PoolReport[] }) {
  return (
    <Card title="Pools">
      <Bars>
        {pools
          .toSorted((a, b) => usedOf(b) - usedOf(a))
          .map((pool) => (
            <li class={usedOf(pool) >= 0.9 ? 'bad' : undefined}>
              <span>
                {pool.name} <small>{pool.per ? `each ${pool.per}` : 'in total'}</small>
              </span>
              <span>
                {formatUsd(pool.spentUsd)} of {formatUsd(pool.limitUsd)}
              </span>
              <Meter used={pool.spentUsd} held={pool.lentUsd} of={pool.limitUsd} />
              <small>
                {formatUsd(pool.lentUsd)} is held by runs, and {formatUsd(pool.availableUsd)} is free.
                {pool.waiting > 0 && ` Runs that wait for money: ${pool.waiting}.`}
              </small>
            </li>
          ))}
      </Bars>
    </Card>
  );
}
