// The one way to draw a run.
import type { ComponentChildren } from 'preact';
import { formatUsd } from '../../../core/budget/money';
import { withoutHeld } from '../../../core/run/display';
import type { ItemCounts } from '../../../core/run/report';
import { oneLine } from '../../../core/text';
import type { Relative, RunPage, Turn } from '../../shapes';
import { Badge, Card, Facts, Figure, LabelTags, Meter, Table, Tag } from '../parts/basics';
import { count, duration, percent, utc } from '../parts/format';
import { Folded } from '../parts/text';
import { Ending } from './ending';
import { Plot } from './plot';
import { RunLink, TurnLink } from './setting';
import { Story } from './story';

/** What only the console has. */
interface Slots {
  actions?: ComponentChildren;
  /** Goes under how the run stands. */
  prompt?: ComponentChildren;
  /** Goes after the last entry. */
  draft?: ComponentChildren;
}

const MOST_ROWS_UNFOLDED = 15;

export function RunView({ page, actions, prompt, draft }: { page: RunPage } & Slots) {
  const { report, parent, whole, entries, kind } = page;
  const { forkOf, job } = report;
  const turns = entries.filter((entry) => entry.kind === 'turn');
  const about = [
    <code>{report.id}</code>,
    [`A ${kind} of `, <b>{report.agent}</b>],
    [...new Set(turns.map(({ model }) => model))].join(', '),
    page.startedAt && utc(page.startedAt),
  ];
  return (
    <>
      <header class="top">
        <div>
          <h1>{oneLine(page.task || report.id, 140)}</h1>
          <p class="about">
            <Badge {...report} /> <Facts of={about} /> <LabelTags labels={report.labels} />
          </p>
        </div>
        {actions}
      </header>
      {parent && (
        <p class="notice">
          It is a subagent of the run <RunLink id={parent} />.
        </p>
      )}
      {job && !parent && (
        <p class="notice">
          It is an item of the job <RunLink id={job} />.
        </p>
      )}
      {forkOf && (
        <p class="notice">
          It is a fork of <RunLink id={forkOf.id} />. Its turn 1 asks again for turn {forkOf.turn} of that
          run, which holds what came before.
        </p>
      )}
      {!whole && (
        <p class="notice held">
          The start of this run is missing here, because Temporal’s retention has deleted it. The totals still
          cover the whole run.
        </p>
      )}
      <Ending page={page}>{prompt}</Ending>
      <Totals page={page} />
      {report.items && <Items items={report.items} />}
      {entries.length > 0 && (
        <div class="columns">
          <section class="story">
            <h2>Transcript</h2>
            <Story entries={entries} page={page} />
            {draft}
          </section>
          <div class="beside">
            {turns.length > 0 && (
              <Card title="Cost by turn">
                <Plot page={page} />
                <TurnTable turns={turns} />
              </Card>
            )}
            <Relatives title="Subagents" runs={page.subagents}>
              Their spend is part of this run’s, but not of the cost of its turns.
            </Relatives>
            <Relatives title="Forks" runs={page.forks}>
              Each asked for one of this run’s turns again, and has a spend of its own.
            </Relatives>
            <Agent page={page} />
          </div>
        </div>
      )}
    </>
  );
}

function Totals({ page: { report } }: { page: RunPage }) {
  const { limitUsd, heldUsd = 0, inputTokens, cacheReadTokens, soft } = report.spend;
  const usd = withoutHeld(report.spend.usd, report.spend);
  const unconfirmedUsd = withoutHeld(report.spend.unconfirmedUsd, report.spend);
  const note = [
    limitUsd > 0 && [
      <Meter used={usd - unconfirmedUsd} held={unconfirmedUsd + heldUsd} of={limitUsd} />,
      `of ${soft ? 'a soft ' : ''}${formatUsd(limitUsd)}`,
    ],
    unconfirmedUsd > 0 && (
      <div>{formatUsd(unconfirmedUsd)} of it is unconfirmed: the most that unfinished calls could cost.</div>
    ),
    heldUsd > 0 && <div>{formatUsd(heldUsd)} more is held for work under way.</div>,
  ];
  return (
    <ul class="figures">
      <Figure label="Spent" value={formatUsd(usd)} note={note} />
      <Figure
        label="Turns"
        value={count(report.turns)}
        note={`Tool calls that ran: ${count(report.toolCalls)}`}
      />
      <Figure label="At work" value={duration(report.workingMs)} note="Without waits" />
      <Figure
        label="Input cached"
        value={percent(cacheReadTokens, inputTokens)}
        note={`of ${count(inputTokens)} tokens`}
      />
    </ul>
  );
}

function Items({
  items: { total, answered, running, notStarted, stopped, failed, cancelled },
}: {
  items: ItemCounts;
}) {
  const counts = { answered, running, 'not started': notStarted, stopped, failed, cancelled };
  return (
    <Card title={`Items: ${count(total)}`}>
      <Meter used={total - running - notStarted} held={running} of={total} />
      <Facts of={Object.entries(counts).map(([name, many]) => many > 0 && `${count(many)} ${name}`)} />
    </Card>
  );
}

function gist({ discarded, purpose, calls }: Turn): ComponentChildren {
  if (discarded) return 'Discarded reply';
  if (purpose) return purpose === 'summary' ? 'Compaction' : 'Last answer';
  if (calls.length === 0) return 'Reply';
  return calls.map(({ tool, result }) => (
    <div>
      {tool}{' '}
      <small class={result?.tone}>
        {result?.tone === 'good' ? result.sameAs && 'same result' : result?.label}
      </small>
    </div>
  ));
}

function TurnTable({ turns }: { turns: Turn[] }) {
  const rows = turns.map((each) => ({
    mark: each.cited ? 'cited' : undefined,
    cells: [
      each.purpose !== 'summary' && <TurnLink turn={each.turn}>{each.turn}</TurnLink>,
      [gist(each), each.cited && <Tag>cited</Tag>],
      each.bill ? formatUsd(each.bill.usd) : 'unknown',
    ],
  }));
  const table = <Table columns={{ Turn: 'plain', 'What it did': 'wide', Cost: 'figure' }} rows={rows} />;
  return rows.length > MOST_ROWS_UNFOLDED ? <Folded title="The cost of every turn">{table}</Folded> : table;
}

function Relatives({ title, runs, children }: { title: string; runs: Relative[]; children: string }) {
  if (runs.length === 0) return null;
  const rows = runs.map((run) => ({
    cells: [
      [<RunLink id={run.id} />, run.forkOf && [', from ', <TurnLink turn={run.forkOf.turn} />]],
      <Badge status={run.status} />,
      formatUsd(withoutHeld(run.spend.usd, run.spend)),
    ],
  }));
  return (
    <Card title={title}>
      <p class="aside">
        {children} {runs.length >= 100 && `At most ${runs.length} are listed.`}
      </p>
      <Table columns={{ Run: 'wide', Status: 'plain', Spend: 'figure' }} rows={rows} />
    </Card>
  );
}

function Agent({ page: { instructions, tools, deferred } }: { page: RunPage }) {
  if (!instructions && tools.length === 0) return null;
  return (
    <Card title="The agent">
      {instructions && (
        <Folded title="Its instructions">
          <div class="prose">{instructions}</div>
        </Folded>
      )}
      {tools.length > 0 && (
        <Folded title="Its tools">
          {tools.map(({ name, description }) => (
            <p>
              <code>{name}</code> {description}
            </p>
          ))}
        </Folded>
      )}
      {deferred.length > 0 && <Folded title="The tools that it can search for">{deferred.join(', ')}</Folded>}
    </Card>
  );
}
