import { formatUsd } from '../../src/core/budget/money';
import type { Wanted } from '../../src/core/people/decisions';
import { spendText } from '../../src/core/run/display';
import { causeOf, tryText } from '../../src/core/run/facts';
import { isPoolStop } from '../../src/core/run/limits';
import { raisedLimits } from '../../src/core/run/raised-limits';
import { saysItsStatus, type PendingApproval, type Report, type Step } from '../../src/core/run/report';
import { formatDuration, oneLine, plural, unhidden } from '../../src/core/text';
import type { AgentFlags, CommonFlags } from '../input/flags';
import { colors, EXIT, print, printJson, tell, toJson, typable } from './terminal';

export function headline({ status, reason, fact, message }: Report): string {
  const capital = (text: string) => text[0]!.toUpperCase() + text.slice(1);
  if (status === 'answered' || status === 'cancelled') return `${capital(status)}.`;
  if (saysItsStatus({ status, fact })) return capital(message);
  return typable(`${capital(status)}: ${reason ? `${reason}. ` : ''}${message}`);
}

export const UNCONFIRMED =
  'Unconfirmed spend is the most that unfinished or interrupted calls could have cost.';

export const UNCONFIRMED_DECISION =
  'This decision is unconfirmed: it is stored, but no worker has acted on it yet.';

export function totals({ turns, toolCalls, spend, workingMs }: Report): string {
  return [
    plural(turns, 'turn'),
    plural(toolCalls, 'tool call'),
    formatDuration(workingMs),
    spendText(spend),
  ].join(', ');
}

export const tryLines = ({ tries = [] }: Report): string[] =>
  tries.map((each, at) => `Try ${at + 1}: ${tryText(each)}`);

export function stepLine(step: Step): string {
  const { kind, decision, error_class, message } = step;
  const flag = decision === 'warn' || decision === 'retry' ? `${decision}: ` : '';
  const label = error_class === 'unknown' ? 'error' : error_class;
  const what = `${flag}${label ? `${label}: ` : ''}${message}`;
  const turn = `turn ${step.loop_iteration}`.padEnd(8);
  if (kind === 'tool') return `${turn}   ${step.last_tool}: ${what}`;
  return kind === 'model'
    ? `${turn} ${what}  [${spendText(step.spend)}]`
    : `${turn} ${decision === 'stop' ? 'end: ' : ''}${message}`;
}

export function diagnosisLines({ diagnosis, reason, stopDetails }: Report): string[] {
  if (stopDetails && reason === 'refusal')
    return [`The API said: ${toJson(stopDetails)}`, `Fix: ${diagnosis?.fix}`];
  if (!diagnosis) return [];
  const { summary, turns, usdSinceProgress, fix, cause } = diagnosis;
  if (cause === 'none' || cause === 'account_refused') return [summary, `Fix: ${fix}`];
  const evidence = turns.length > 0 ? `turn${turns.length > 1 ? 's' : ''} ${turns.join(', ')}; ` : '';
  return [
    `Likely cause: ${summary} (${evidence}${formatUsd(usdSinceProgress)} spent since the last progress)`,
    `Fix: ${fix}`,
  ];
}

export const approvalText = ({ id, tool, input }: PendingApproval): string =>
  `${unhidden(`${id}: ${tool}`)} ${toJson(input, 2)}`;

/** A call that waits for a person, with the commands that decide it. */
export function decisionLines(run: string, wanted: Wanted, call: PendingApproval): string[] {
  const which = [run, call.id].map(shellWord).join(' ');
  return [
    approvalText(call),
    typable(
      wanted === 'answer'
        ? `Answer it with: loopfuse answer ${which} "RESULT"`
        : `Run it with: loopfuse approve ${which}`,
    ),
    typable(`Refuse it with: loopfuse deny ${which}`),
    `It expires at ${call.expiresAt}.`,
  ];
}

/** An id may come from a file or a browser, and must stay one word when the command is pasted. */
const shellWord = (text: string) =>
  /^[\w./:@+-]+$/.test(text) ? text : `'${unhidden(text).replaceAll("'", "'\\''")}'`;

const requestLines = ({ id, pendingApprovals = [], pendingCalls = [] }: Report): string[] => [
  ...pendingApprovals.flatMap((call) => decisionLines(id, 'approval', call)),
  ...pendingCalls.flatMap((call) => decisionLines(id, 'answer', call)),
];

/** The flag that lets a run go on, if one of its own limits stopped it. */
export function raisedLimit(report: Report): string | undefined {
  const { usd, turns, minutes } = raisedLimits(report);
  if (usd !== undefined) return ` --max-usd ${usd}`;
  if (turns !== undefined) return ` --max-turns ${turns}`;
  if (minutes !== undefined) return ` --max-time ${minutes}m`;
  return report.reason === 'tokens' ? ' --max-tokens TOTAL' : undefined;
}

/** The flags that another command needs in order to serve the same agent. */
export function agentFlagsText(flags: AgentFlags): string {
  const { agent, mcpConfig, toolSearch, allowWrite, allowShell, allowHost = [], sandbox } = flags;
  const path = (file: string) => (/^[\w./-]+$/.test(file) ? file : 'FILE');
  const again = [
    agent && ` --agent ${path(agent)}`,
    mcpConfig && ` --mcp-config ${path(mcpConfig)}`,
    toolSearch && ' --tool-search',
    allowWrite && ' --allow-write',
    allowShell && ' --allow-shell',
    ...allowHost.map((host) => ` --allow-host ${/[*[]/.test(host) ? `'${host}'` : host}`),
    sandbox === false && ' --no-sandbox',
  ];
  return again.filter(Boolean).join('');
}

export const forkCommand = (id: string, turn: number): string => `loopfuse fork ${id} --turn ${turn}`;

/** The commands that a person is likely to want next. */
export function nextActions(report: Report, flags: AgentFlags = {}): string[] {
  const { id, status, reason } = report;
  if (status !== 'stopped' && status !== 'failed') return requestLines(report);
  const resume = `loopfuse resume ${id}`;
  const rest = agentFlagsText(flags);
  if (report.job) return [typable(`It goes on with its job. See: loopfuse show ${report.job}`)];
  if (report.pool && isPoolStop(report)) {
    const when = causeOf(report.fact).code === 'pool-missing' ? 'exists' : 'has more';
    return [typable(`When the pool ${when}, continue with: ${resume}${rest}`)];
  }
  // A resume does not take this rule from the agent.
  const outage = report.fact.code === 'provider-failed' && report.fact.canWait ? ' --outage 1h' : '';
  const change = reason === 'loop' ? ' "what to do instead"' : (raisedLimit(report) ?? outage);
  const [cited] = report.diagnosis?.turns ?? [];
  return [
    typable(`Continue with: ${resume}${change}${rest}`),
    ...(cited ? [typable(`Or mend the agent, and try again with: ${forkCommand(id, cited)}${rest}`)] : []),
  ];
}

/** Why a run is waiting, and what to do about it. */
export const waitingText = (report: Report): string => [headline(report), ...nextActions(report)].join('\n');

/** Columns as wide as their longest cell. The last is not padded. */
export function table(rows: string[][]): string {
  const widths = rows[0]!.map((_, column) =>
    rows.reduce((width, row) => Math.max(width, row[column]!.length), 0),
  );
  return rows
    .map((row) =>
      row
        .map((cell, column) => cell.padEnd(widths[column]!))
        .join('  ')
        .trimEnd(),
    )
    .join('\n');
}

/** Why there is no answer. */
export function explain(report: Report): void {
  tell(headline(report), report.status === 'failed' ? colors.red : colors.yellow);
  for (const line of diagnosisLines(report)) tell(line);
  if (report.text) tell(`Last said: ${report.text}`);
  for (const line of tryLines(report)) tell(line, colors.dim);
  tell(totals(report), colors.dim);
  if (report.spend.unconfirmedUsd > 0) tell(UNCONFIRMED, colors.dim);
}

/** How `run` and `wait` end. Only an answer goes to stdout, so that a script cannot take a stop for one. */
export function finish(report: Report, flags: CommonFlags & AgentFlags): number {
  const { status, text } = report;
  if (flags.json) printJson(report);
  else if (status === 'answered') print(text);
  for (const steer of report.unreadSteers ?? [])
    tell(`The run ended before the model replied to this steer: ${oneLine(steer, 200)}`, colors.yellow);
  if (status === 'answered') {
    for (const line of tryLines(report)) tell(line, colors.dim);
    tell(`Answered: ${totals(report)}`, colors.green);
    return EXIT.answered;
  }
  explain(report);
  for (const line of nextActions(report, flags)) tell(line);
  return exitCodeOf(report);
}

export const exitCodeOf = ({ status }: Report): number =>
  status === 'running' || status === 'waiting' ? EXIT.failed : EXIT[status];

export function tellUnreadable(runs: number): void {
  if (runs > 0)
    tell(
      `Left out ${plural(runs, 'run')} that cannot be decoded: pass their payload codec with --data-converter FILE.`,
    );
}
