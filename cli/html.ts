// One self-contained page for a run. It has no script, and its policy forbids any request.
import escape from 'escape-html';
import { megabytes } from '../src/core/attachment';
import { formatUsd } from '../src/core/budget/money';
import { blocksOf, type Block, type Message } from '../src/core/conversation/messages';
import { ANSWERED, type Step } from '../src/core/run/report';
import type { RunExport } from '../src/history/export';
import { diagnosisLines, headline, totals } from './render';
import { plain } from './terminal';

const STYLE = `
:root { color-scheme: light dark; font: 15px/1.5 system-ui, sans-serif }
body { max-width: 60rem; margin: 2rem auto; padding: 0 1rem; overflow-wrap: anywhere }
h1 { font-size: 1.4rem } h2 { font-size: 1.1rem; margin-top: 2rem }
svg { width: 100%; font-size: 12px; fill: currentColor }
table { border-collapse: collapse; width: 100% } th { text-align: left }
td, th { padding: .15rem .6rem; border-bottom: 1px solid #8884; vertical-align: top } td:not(:nth-child(3)) { white-space: nowrap }
.repeat { background: #f59e0b26 } .warn, .stop { background: #ef444426 }
pre { white-space: pre-wrap; margin: .3rem 0; font-size: 13px } img { max-width: 100% }
section { border-left: 3px solid #8886; padding: .2rem .8rem; margin: .6rem 0 } .assistant { border-color: #3b82f6 }`;

const text = (value: unknown) => escape(plain(String(value)));

export function htmlPage({ report, system, messages }: RunExport, steps: Step[]): string {
  const instructions: Message[] = system ? [{ role: 'system', content: system }] : [];
  return `<!doctype html>
<html lang="en"><meta charset="utf-8"><meta name="viewport" content="width=device-width">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'; img-src data:">
<title>${text(report.id)}</title><style>${STYLE}</style>
<h1>${text(report.id)}</h1>
<p><b>${text(headline(report))}</b><br>${[totals(report), ...diagnosisLines(report)].map(text).join('<br>')}</p>
${report.text ? `<pre>${text(report.text)}</pre>` : ''}
<h2>Spend</h2>${plot(steps, report.spend.limitUsd)}
<h2>Turns</h2><table><tr><th>Turn<th>Tool<th>What happened<th>Spent${rows(steps)}</table>
<h2>Transcript</h2>${[...instructions, ...messages].map(section).join('\n')}
</html>\n`;
}

function plot(steps: Step[], limitUsd: number): string {
  const [left, right, top, bottom] = [60, 790, 20, 200];
  const turns = Math.max(1, steps.at(-1)?.loop_iteration ?? 1);
  const most = steps.reduce((usd, { spend }) => Math.max(usd, spend.usd), limitUsd);
  const x = (turn: number) => (left + (Math.min(turn, turns) / turns) * (right - left)).toFixed(1);
  const y = (usd: number) => (bottom - (usd / most) * (bottom - top)).toFixed(1);
  const points = steps.map(({ loop_iteration, spend }) => `${x(loop_iteration)},${y(spend.usd)}`);
  const warnings = steps.flatMap((step) =>
    step.decision === 'warn'
      ? `<circle cx="${x(step.loop_iteration)}" cy="${y(step.spend.usd)}" r="4" fill="#ef4444"/>`
      : [],
  );
  return `<svg viewBox="0 0 800 225" role="img" aria-label="Spend by turn, against the limit">
<path d="M${left},${top}V${bottom}H${right}" fill="none" stroke="#888"/>
<path d="M${left},${y(limitUsd)}H${right}" stroke="#ef4444" stroke-dasharray="6 4"/>
<polyline points="${left},${bottom} ${points.join(' ')}" fill="none" stroke="#3b82f6" stroke-width="2"/>${warnings.join('')}
<text x="${left + 6}" y="${y(limitUsd)}" dy="-6">limit</text><g text-anchor="end">
<text x="${left - 6}" y="${y(limitUsd)}" dy="4">${formatUsd(limitUsd)}</text><text x="${left - 6}" y="${bottom}" dy="4">$0</text>
<text x="${right}" y="${bottom + 18}">turn ${turns}</text></g></svg>`;
}

function rows(steps: Step[]): string {
  const firstSeen = new Map<string | null, number>();
  return steps
    .map(
      ({
        kind,
        decision,
        loop_iteration: turn,
        last_tool,
        last_result_hash: hash,
        error_class,
        message,
        spend,
      }) => {
        const isResult = kind === 'tool' && (decision === 'continue' || decision === 'escalate');
        const earlier = isResult ? firstSeen.get(hash) : undefined;
        if (isResult && earlier === undefined) firstSeen.set(hash, turn);
        const mark = message === ANSWERED.message ? 'continue' : decision;
        const what = [mark !== 'continue' && mark, error_class, message].filter(Boolean).join(': ');
        const repeat = earlier === undefined ? '' : ` <i>(same result as turn ${earlier})</i>`;
        return `\n<tr class="${repeat ? 'repeat' : text(mark)}"><td>${text(turn)}<td>${kind === 'tool' ? text(last_tool) : ''}<td>${text(what)}${repeat}<td>${formatUsd(spend.usd)}`;
      },
    )
    .join('');
}

const section = ({ role, content }: Message) =>
  `<section class="${text(role)}"><b>${text(role)}</b>${blocksOf(content).map(block).join('')}</section>`;

function block(part: Block): string {
  const folded = (title: string, body: string) =>
    `<details><summary>${text(title)}</summary><pre>${text(body)}</pre></details>`;
  if (part.type === 'text')
    return part.text.length > 2000
      ? folded(`${part.text.slice(0, 120)}…`, part.text)
      : `<pre>${text(part.text)}</pre>`;
  if (part.type === 'thinking') return folded('thinking', part.thinking);
  if (part.type === 'tool_use')
    return block({ type: 'text', text: `${part.name}(${JSON.stringify(part.input)})` });
  if (part.type === 'tool_result') return blocksOf(part.content).map(block).join('');
  if (part.type === 'image' && part.source.type === 'base64')
    return `<img alt="An attached image" src="data:${text(part.source.media_type)};base64,${text(part.source.data)}">`;
  if (part.type === 'document' && part.source.type === 'base64') {
    const size = megabytes(Buffer.byteLength(part.source.data, 'base64'));
    return `<p><i>${text(part.title ?? 'A PDF')}, ${size}. It is not in this page; loopfuse export has it.</i></p>`;
  }
  return folded(part.type, JSON.stringify(part));
}
