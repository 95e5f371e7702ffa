// The top of the page: how the run ended and why, and what to do about it.
import { formatUsd } from '../../src/core/budget/money';
import type { StopReason } from '../../src/core/guard/diagnosis';
import { isOpen, type Report } from '../../src/core/run/report';
import { sentence } from '../../src/core/text';
import { nextActions, UNCONFIRMED } from '../output/render';
import { duration, turnLink } from './calls';
import type { Facts } from './facts';
import { command, count, joined, markup, passage, shellWord, type Part } from './markup';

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
  interrupted: 'a person stopped the reply',
};

const STANDINGS = {
  answered: { title: 'The agent answered', tone: 'good' },
  running: { title: 'Still running when this page was written', tone: '' },
  waiting: { title: 'Waiting when this page was written', tone: 'held' },
  stopped: { title: 'Stopped', tone: 'held' },
  failed: { title: 'The run failed', tone: 'bad' },
  cancelled: { title: 'The run was cancelled', tone: '' },
};

function titleOf({ report, state }: Facts): string {
  if (!state && isOpen(report)) return 'The run has not begun';
  const because = report.status === 'stopped' && STOPPED_BECAUSE[report.reason as StopReason];
  return because ? `Stopped because ${because}` : STANDINGS[report.status].title;
}

const row = (term: string, value: Part) => value && markup`<dt>${term}</dt><dd>${value}</dd>`;

export function ending(facts: Facts): Part {
  const { report, cited, replies } = facts;
  const { status, message, diagnosis, stopDetails, text } = report;
  const links = cited.map((turn) =>
    replies.some((reply) => reply.turn === turn) ? turnLink(turn) : `turn ${turn}`,
  );
  const wasted = diagnosis && `${formatUsd(diagnosis.usdSinceProgress)} was spent after the last progress.`;
  const explains = status === 'stopped' || status === 'failed' || status === 'waiting';
  return markup`<section class="ending ${STANDINGS[status].tone}"><h2>${titleOf(facts)}</h2><dl>${[
    row('What happened', explains && sentence(message)),
    row('The API said', report.reason === 'refusal' && stopDetails && JSON.stringify(stopDetails)),
    row(diagnosis?.cause === 'none' ? 'Diagnosis' : 'Likely cause', diagnosis && sentence(diagnosis.summary)),
    row('Evidence', cited.length > 0 && ['See ', joined(links, ', '), '. ', wasted]),
    row('Fix', diagnosis?.fix),
    row(status === 'answered' ? 'Answer' : 'Last said', passage(text, 'prose')),
    row('Next', !isOpen(report) && next(report)),
  ]}</dl></section>`;
}

function next(report: Report): Part {
  const actions = nextActions({ ...report, id: shellWord(report.id) }).map((action) => {
    const at = action.indexOf(': ') + 2;
    return markup`<p>${action.slice(0, at)}${command(action.slice(at))}</p>`;
  });
  return actions.length > 0 && actions;
}

export function totals({ spend, turns, toolCalls, workingMs }: Report): Part {
  const { usd, limitUsd, unconfirmedUsd, inputTokens, cacheReadTokens, soft } = spend;
  const figure = (value: string, label: string) => markup`<li><b>${value}</b> ${label}</li>`;
  return markup`<ul class="totals">${[
    figure(
      formatUsd(usd),
      limitUsd > 0 ? `spent of ${soft ? 'a soft ' : ''}${formatUsd(limitUsd)}` : 'spent',
    ),
    figure(count(turns), turns === 1 ? 'turn' : 'turns'),
    figure(count(toolCalls), toolCalls === 1 ? 'tool call ran' : 'tool calls ran'),
    figure(duration(workingMs), 'at work'),
    inputTokens > 0 && figure(`${Math.floor((100 * cacheReadTokens) / inputTokens)}%`, 'of input cached'),
  ]}</ul>${unconfirmedUsd > 0 && markup`<p class="aside">${formatUsd(unconfirmedUsd)} of the spend is unconfirmed. ${UNCONFIRMED}</p>`}`;
}
