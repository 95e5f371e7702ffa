// The top of a run's page: how it stands and why, and what to do about it.
import type { ComponentChildren } from 'preact';
import { formatUsd } from '../../../core/budget/money';
import type { StopReason } from '../../../core/guard/diagnosis';
import { tryText } from '../../../core/run/facts';
import type { Status } from '../../../core/run/report';
import { sentence } from '../../../core/text';
import type { RunPage } from '../../shapes';
import { TONES } from '../parts/basics';
import { Passage } from '../parts/text';
import { Command, TurnLink, useSetting } from './setting';

const STOPPED_BECAUSE: Record<StopReason, string> = {
  budget: 'its budget could not cover another turn',
  tokens: 'it reached its limit on tokens',
  turns: 'it reached its limit on turns',
  time: 'it ran out of time',
  loop: 'it was going in circles',
  refusal: 'the model refused',
  truncated: 'the model’s replies were cut off',
  context: 'the conversation outgrew the model’s context',
  empty: 'the model’s replies were empty',
  output: 'the answer did not fit its schema',
  not_done: 'its answers failed the check',
  interrupted: 'a person stopped the reply',
};

const TITLES: Record<Status, string> = {
  answered: 'The agent answered',
  running: 'At work',
  waiting: 'Waiting',
  stopped: 'Stopped',
  failed: 'The run failed',
  cancelled: 'The run was cancelled',
};

function titleOf({ report: { status, reason, fact }, hasBegun, kind }: RunPage, isSaved: boolean): string {
  if (status === 'running' || status === 'waiting') {
    if (!hasBegun) return 'The run has not begun';
    if (fact.code === 'no-worker') return 'No worker serves this run';
    return TITLES[status] + (isSaved ? ' when this page was written' : '');
  }
  if (kind === 'job' && status !== 'stopped')
    return status === 'answered'
      ? 'The job is done'
      : `The job ${status === 'failed' ? 'failed' : 'was cancelled'}`;
  const because = status === 'stopped' && STOPPED_BECAUSE[reason as StopReason];
  return because ? `Stopped because ${because}` : TITLES[status];
}

function Row({ term, children }: { term: string; children: ComponentChildren }) {
  return children ? (
    <>
      <dt>{term}</dt>
      <dd>{children}</dd>
    </>
  ) : null;
}

export function Ending({ page, children }: { page: RunPage; children?: ComponentChildren }) {
  const { commands } = useSetting();
  const { status, reason, message, diagnosis, stopDetails, text, lastWarning, tries } = page.report;
  const evidence = diagnosis?.turns.map((turn, at) => [
    at > 0 && ', ',
    page.entries.some((entry) => entry.kind === 'turn' && entry.turn === turn) ? (
      <TurnLink turn={turn} />
    ) : (
      `turn ${turn}`
    ),
  ]);
  const next = commands?.next.map((action) => {
    const at = action.indexOf(': ') + 2;
    return (
      <p>
        {action.slice(0, at)}
        <Command line={action.slice(at)} />
      </p>
    );
  });
  const explains = status === 'stopped' || status === 'failed' || status === 'waiting';
  return (
    <section class={`card ending ${TONES[status]}`}>
      <h2>{titleOf(page, Boolean(commands))}</h2>
      <dl>
        <Row term="What happened">{explains && sentence(message)}</Row>
        <Row term="Last warning">{status === 'running' && lastWarning}</Row>
        <Row term="The API said">{reason === 'refusal' && stopDetails && JSON.stringify(stopDetails)}</Row>
        <Row term={diagnosis?.cause === 'none' ? 'Diagnosis' : 'Likely cause'}>
          {diagnosis && sentence(diagnosis.summary)}
        </Row>
        <Row term="Evidence">
          {diagnosis?.turns.length
            ? [
                'See ',
                evidence,
                `. ${formatUsd(diagnosis.usdSinceProgress)} was spent after the last progress.`,
              ]
            : null}
        </Row>
        <Row term="Fix">{diagnosis?.fix}</Row>
        <Row term="Tries">
          {tries?.map((each, at) => (
            <p>
              {at + 1}. {tryText(each)}
            </p>
          ))}
        </Row>
        <Row term={status === 'answered' ? 'Answer' : 'Last said'}>
          {text && <Passage text={text} kind="markdown" />}
        </Row>
        <Row term="Next">{next?.length ? next : null}</Row>
      </dl>
      {children}
    </section>
  );
}
