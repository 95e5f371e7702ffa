// The run itself: a table of its turns, and then all that happened, in order.
import { promptTokensOf, type Charge } from '../../src/core/budget/cost';
import { formatNano } from '../../src/core/budget/money';
import { decisionText, type Fact } from '../../src/core/run/facts';
import type { Step } from '../../src/core/run/report';
import { sentence } from '../../src/core/text';
import { asWritten } from '../../src/core/transcript/authors';
import { blocksOf, textOf, type Message } from '../../src/core/transcript/messages';
import type { Moment, TimelineReply } from '../../src/history/run/timeline';
import { forkCommand } from '../output/render';
import { contents } from './blocks';
import { callSection, duration, turnLink } from './calls';
import type { Facts } from './facts';
import { command, count, dotted, folded, markup, shellWord, table, type Part } from './markup';

const MOST_ROWS_UNFOLDED = 30;

/** Steps that say no more than the message or the call beside them. */
const SHOWN_OTHERWISE: Fact['code'][] = ['decided', 'message-read', 'steered', 'withdrawn'];

const cost = (charge?: Charge) => (charge ? formatNano(charge.nano) : 'unknown');

const cached = (charge: Charge) => `${Math.floor((100 * charge.cacheRead) / (promptTokensOf(charge) || 1))}%`;

/** Whether the run went on from a reply shows only in what follows it. */
const isDiscarded = (reply: TimelineReply, { replies, report }: Facts) =>
  !reply.kept &&
  reply.purpose !== 'wrap-up' &&
  (reply !== replies.at(-1) ||
    !['tool_use', 'end_turn'].includes(reply.stopReason) ||
    report.status === 'stopped');

const isCited = ({ turn, purpose }: TimelineReply, { cited }: Facts) =>
  purpose !== 'summary' && cited.includes(turn);

function gist(reply: TimelineReply, facts: Facts): Part {
  if (isDiscarded(reply, facts)) return 'Discarded reply';
  if (reply.purpose) return reply.purpose === 'summary' ? 'Compaction' : 'Last answer';
  const calls = reply.calls.map((call) => {
    const outcome = facts.outcomes.get(call);
    const remark = outcome?.tone === 'good' ? outcome.sameAs && 'same result' : outcome?.label;
    return markup`<div>${call.name} ${remark && markup`<small class="${outcome?.tone}">${remark}</small>`}</div>`;
  });
  return calls.length > 0 ? calls : 'Reply';
}

export function turnTable(facts: Facts): Part {
  const rows = facts.replies.map((reply) => ({
    mark: isCited(reply, facts) ? 'cited' : undefined,
    cells: [
      [
        reply.purpose !== 'summary' && turnLink(reply.turn, reply.turn),
        isCited(reply, facts) && tag('cited'),
      ],
      gist(reply, facts),
      cost(reply.charge),
      reply.charge && cached(reply.charge),
      duration(reply.elapsedMs),
    ],
  }));
  const all = table(
    { Turn: 'plain', 'What it did': 'wide', Cost: 'figure', Cached: 'figure', Time: 'figure' },
    rows,
  );
  return rows.length > MOST_ROWS_UNFOLDED ? folded('The cost of every turn', all) : rows.length > 0 && all;
}

export function story(facts: Facts): Part {
  const decisions = new Map<string, string[]>();
  for (const moment of facts.moments) {
    const fact = 'step' in moment ? moment.step.fact : undefined;
    if (fact?.code === 'decided')
      decisions.set(fact.call, [...(decisions.get(fact.call) ?? []), decisionText(fact)]);
  }
  const told = (moment: Moment): Part => {
    if ('message' in moment) return messageSection(moment.message, facts);
    if ('reply' in moment) return replySection(moment.reply, decisions, facts);
    if ('step' in moment) return stepLine(moment.step);
    if ('resumed' in moment) return event('The run was resumed.');
    const { errorClass, message } = moment.fault;
    return event(
      `A request for turn ${moment.turn} failed (${errorClass.replaceAll('_', ' ')}): ${message}`,
      'bad',
    );
  };
  return facts.moments.map(told);
}

const event = (text: string, tone?: string) => markup`<p class="event ${tone}">${text}</p>\n`;

function stepLine({ kind, decision, fact, message, error_class }: Step): Part {
  if (decision === 'stop') return fact.code !== 'answered' && event(`Ended: ${sentence(message)}`, 'bad');
  if (kind === 'model')
    return decision === 'retry' && !error_class && event(`Discarded: ${sentence(message)}`);
  if (kind === 'tool' || SHOWN_OTHERWISE.includes(fact.code)) return undefined;
  return event(`loopfuse: ${sentence(message)}`);
}

export const isNote = ({ facts }: Message): boolean => facts?.author === 'runner';

function messageSection(message: Message, { images, state }: Facts): Part {
  if (isNote(message)) return event(`loopfuse told the model: ${textOf(asWritten(message))}`);
  const from = state?.parent ? 'Message to the subagent' : 'Message from a person';
  return markup`<section class="person"><h3>${from}</h3>${contents(blocksOf(asWritten(message)), images)}</section>\n`;
}

function replySection(reply: TimelineReply, decisions: Map<string, string[]>, facts: Facts): Part {
  const { turn, purpose, charge, model } = reply;
  const [cited, discarded] = [isCited(reply, facts), isDiscarded(reply, facts)];
  const figures = [
    charge ? cost(charge) : 'cost unknown',
    duration(reply.elapsedMs),
    charge &&
      `${count(promptTokensOf(charge))} tokens in (${cached(charge)} cached), ${count(charge.output)} out`,
    model !== facts.replies[0]?.model && model,
  ];
  const said = contents(reply.content, facts.images);
  const flaw = reply.stopReason === 'max_tokens' ? 'cut off and discarded' : 'discarded';
  const heading = (title: Part) =>
    markup`<header><h3>${title}${discarded && tag(flaw)}</h3><small>${dotted(figures)}</small></header>`;
  if (purpose === 'summary')
    return markup`<section>${heading('Compaction')}${folded('The model summarised its work so far, to go on from the summary alone', said)}</section>\n`;

  const calls = reply.calls.map((call, at) => {
    const name = `call-${turn}-${at + 1}`;
    return discarded
      ? markup`<p class="aside">Its call of <code>${call.name}</code> was not run.</p>`
      : callSection(call, name, decisions.get(name) ?? [], facts);
  });
  const forks = facts.forks.filter(({ forkOf }) => forkOf?.turn === turn);
  const tags = [purpose === 'wrap-up' && tag('last answer before the stop'), cited && tag('cited')];
  return markup`<section id="turn-${turn}" class="${cited && 'cited'}">${heading([turnLink(turn, `Turn ${turn}`), tags])}${said}${calls}
${forks.map(({ id }) => markup`<p class="aside">The fork <code>${id}</code> asked for this turn again.</p>`)}
${cited && markup`<p class="aside">To try again from here: ${command(forkCommand(shellWord(facts.report.id), turn))}</p>`}</section>\n`;
}

const tag = (text: string) => markup` <span class="tag">${text}</span>`;
