// One tool call, with what became of it.
import { spendText } from '../../src/core/run/display';
import { isOpen } from '../../src/core/run/report';
import { formatDuration, oneLine, plural } from '../../src/core/text';
import type { TimelineCall } from '../../src/history/run/timeline';
import { contents } from './blocks';
import type { Facts } from './facts';
import { folded, joined, markup, passage, type Part } from './markup';

export const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : formatDuration(ms));

export const turnLink = (turn: number, label: Part = `turn ${turn}`): Part =>
  markup`<a href="#turn-${turn}">${label}</a>`;

function argumentsOf(input: unknown): Part {
  const line = JSON.stringify(input) ?? '';
  return line !== '{}' && passage(line.length > 100 ? JSON.stringify(input, null, 2) : line, 'data');
}

/** `name` is the one that people decide the call by, such as call-3-1. `decisions` are theirs. */
export function callSection(call: TimelineCall, name: string, decisions: string[], facts: Facts): Part {
  const child = facts.subagents.find(({ id }) => id === call.subagent);
  const failures = call.attempts.slice(0, -1).map(({ outcome }, at) => {
    const what = outcome ? `failed: ${oneLine(outcome.result.text, 300)}` : 'was lost with its worker.';
    return !outcome?.crowded && markup`<p class="aside">Attempt ${at + 1} ${what}</p>`;
  });
  return markup`<div class="call">
<h4>${call.subagent ? 'Task for the subagent' : 'Call of'} <code>${call.name}</code></h4>${argumentsOf(call.input)}
${decisions.map((decision) => markup`<p class="aside">This call was ${decision}.</p>`)}${failures}
${child && markup`<p class="aside">It ran as <code>${child.id}</code>: ${child.status}, ${plural(child.turns, 'turn')}, ${spendText(child.spend)}.</p>`}
${result(call, facts) ?? markup`<h5 class="held">${whyNoResult(call, name, facts)}</h5>`}</div>`;
}

function result(call: TimelineCall, { outcomes, images }: Facts): Part {
  const outcome = outcomes.get(call);
  if (!outcome) return undefined;
  const { label, tone, text, advice, notes, sameAs } = outcome;
  const tried = call.attempts.at(-1)?.outcome;
  const details = [tried && duration(tried.elapsedMs), sameAs && ['same result as ', turnLink(sameAs)]];
  return markup`<h5 class="${tone}">${label} <small>${joined(details, ' · ')}</small></h5>
${passage(text, tone === 'held' ? 'prose' : 'data')}${contents(call.sent?.attached ?? [], images)}
${tried?.stack && folded('Where it was thrown', markup`<div class="data">${tried.stack}</div>`)}
${advice && markup`<p class="aside">loopfuse told the model: ${advice}</p>`}
${notes.map((note) => markup`<p class="warning">loopfuse added: ${note}</p>`)}`;
}

function whyNoResult({ attempts }: TimelineCall, name: string, { report }: Facts): string {
  if (report.pendingApprovals?.some(({ id }) => id === name)) return `Waiting for approval, as ${name}`;
  if (report.pendingCalls?.some(({ id }) => id === name)) return `Waiting for an answer, as ${name}`;
  if (isOpen(report)) return 'No result yet';
  return attempts.length > 0 ? 'Begun, but no result was recorded' : 'No result was recorded';
}
