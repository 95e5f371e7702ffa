// One self-contained page for a run, for a reader who may not know loopfuse. It has no script, and its policy
// forbids any request.
import type { ListedRun } from '../../src/client/list';
import { formatUsd } from '../../src/core/budget/money';
import { asWritten } from '../../src/core/transcript/authors';
import { blocksOf, textOf } from '../../src/core/transcript/messages';
import { deferredByName, isDeferred } from '../../src/core/transcript/tool-references';
import type { Store } from '../../src/history/store';
import { forkCommand } from '../output/render';
import { turnLink } from './calls';
import { MOST_LISTED, readFacts, type Facts } from './facts';
import { command, dotted, folded, joined, markup, passage, shellWord, table, type Part } from './markup';
import { plot } from './plot';
import { STYLE } from './style';
import { ending, totals } from './summary';
import { isNote, story, turnTable } from './turns';

export async function reportPage(store: Store, id: string): Promise<string> {
  const facts = await readFacts(store, id);
  const { report, subagents, forks, moments } = facts;
  const below = subagents.toSorted((a, b) => a.id.localeCompare(b.id, 'en', { numeric: true }));
  return markup`<!doctype html>
<html lang="en"><head><meta charset="utf-8"><meta name="viewport" content="width=device-width, initial-scale=1">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; form-action 'none'">
<title>${report.id}</title><style>${STYLE}</style></head><body><main>
${heading(facts)}
${task(facts)}
${ending(facts)}
<h2>Spend</h2>${totals(report)}${plot(facts)}${turnTable(facts)}
${related('Subagents', 'Their spend is part of this run’s, but not of the cost of its turns.', below)}
${related('Forks', 'Each asked for one of this run’s turns again, and has a spend of its own.', forks)}
${moments.length > 0 && markup`<h2>The whole run</h2>${instructions(facts)}${story(facts)}`}
</main><footer><p>This page was written by loopfuse, which runs AI agents within a budget and stops them when they loop.
A <b>turn</b> is one reply of the model, with the tool calls that it asks for, and its time is how long that reply took.
<b>Cached</b> input was read from the prompt cache, at a lower price. The <b>loop guard</b> watches for calls that bring nothing new.</p>
${report.turns > 0 && markup`<p>A <b>fork</b> asks for a turn again, without paying for the turns before it. Give it the mended agent with <code>--agent FILE</code>: ${command(forkCommand(shellWord(report.id), facts.cited[0] ?? report.turns))}</p>`}
</footer></body></html>\n`.source;
}

function heading({ report, state, replies, moments, whole }: Facts): Part {
  const { id, agent, forkOf } = report;
  const time = moments.find((moment) => 'step' in moment)?.step.time;
  const about = [
    ['A run of the agent ', markup`<b>${agent}</b>`],
    [...new Set(replies.map(({ model }) => model))].join(', '),
    whole && time && `${time.slice(0, 16).replace('T', ' ')} UTC`,
  ];
  const remarks = [
    state?.parent && markup`It is a subagent of the run <code>${state.parent}</code>.`,
    forkOf &&
      markup`It is a fork of <code>${forkOf.id}</code>. Its turn 1 asks again for turn ${forkOf.turn} of that run, which holds what came before. For its page: ${command(`loopfuse show ${shellWord(forkOf.id)} --html FILE`)}`,
    !whole &&
      'The start of this run is missing here, because Temporal’s retention has deleted it. The totals still cover the whole run.',
  ];
  return markup`<h1>${id}</h1><p class="aside">${dotted(about)}</p>${remarks.map((remark) => remark && markup`<p class="warning">${remark}</p>`)}`;
}

function task({ report, state, moments, whole, taskLine }: Facts): Part {
  const first = whole && !report.forkOf ? moments.find((moment) => 'message' in moment)?.message : undefined;
  const text = (first && !isNote(first) && textOf(asWritten(first))) || taskLine;
  return (
    text && markup`<h2>${state?.conversation?.idles ? 'First message' : 'Task'}</h2>${passage(text, 'prose')}`
  );
}

function instructions({ prompt }: Facts): Part {
  const system = blocksOf(prompt?.system)
    .map((block) => textOf([block]))
    .join('\n\n');
  const deferred = [...deferredByName(prompt?.tools).keys()];
  const tools = (prompt?.tools ?? [])
    .filter((tool) => !isDeferred(tool))
    .map(
      (tool) =>
        markup`<dt><code>${'name' in tool ? tool.name : tool.type}</code></dt><dd>${'description' in tool && tool.description}</dd>`,
    );
  return [
    system && folded('The agent’s instructions', markup`<div class="prose">${system}</div>`),
    tools.length > 0 && folded('The agent’s tools', markup`<dl>${tools}</dl>`),
    deferred.length > 0 && folded('The tools that it can search for', markup`<p>${deferred.join(', ')}</p>`),
  ];
}

function related(title: string, about: string, runs: ListedRun[]): Part {
  if (runs.length === 0) return undefined;
  const rows = runs.map(({ id, forkOf, status, reason, turns, spend }) => ({
    cells: [
      markup`<code>${id}</code>${forkOf && [', from ', turnLink(forkOf.turn)]}`,
      joined([status, reason], ': '),
      turns,
      formatUsd(spend.usd),
    ],
  }));
  const cut = runs.length === MOST_LISTED && ` At most ${MOST_LISTED} are listed.`;
  return markup`<h2>${title}</h2><p class="aside">${about}${cut} For the page of one, run <code>loopfuse show ID --html FILE</code>.</p>
${table({ Run: 'wide', Status: 'plain', Turns: 'figure', Spend: 'figure' }, rows)}`;
}
