import { writeFileSync } from 'node:fs';
import { newId } from '../../src/client/start';
import { formatNano, formatUsd, toNano, toUsd } from '../../src/core/budget/money';
import { privateQueue } from '../../src/core/ids';
import type { Report } from '../../src/core/run/report';
import { DEFAULT_LIMITS } from '../../src/core/run/rules';
import { activitiesFor } from '../../worker/activities';
import { lateErrorText } from '../../worker/stray-errors';
import { serve } from '../../worker/worker';
import { misses, readBaseline, readCases, regressions, type Case } from '../cases';
import type { CommonFlags } from '../flags';
import { quietTemporal } from '../local-worker';
import { agentsFor, pickAgent } from '../load';
import { table } from '../render';
import { openSession } from '../session';
import { EXIT, print, printJson, tell, toJson } from '../terminal';
import { checkVars } from '../vars';

interface Flags extends CommonFlags {
  agent: string;
  maxUsd: number;
  repeat: number;
  baseline?: string;
  saveBaseline?: string;
}

export default async function evaluate(files: string[], flags: Flags): Promise<number> {
  const cases = readCases(files);
  const baseline = flags.baseline ? readBaseline(flags.baseline) : [];
  const file = await agentsFor(flags);
  for (const { agent, vars } of cases) {
    const picked = pickAgent(file, agent);
    if (vars) await checkVars(picked, vars);
  }
  const activities = activitiesFor(file);
  quietTemporal();
  const { client, target } = await openSession(flags);
  const taskQueue = privateQueue(newId('eval'));
  const worker = await serve(target, [taskQueue], activities, {
    onLateError: (late) => tell(lateErrorText(late)),
  });
  let left = toNano(flags.maxUsd);
  let current: string | undefined;
  let interrupted = false;
  process.once('SIGINT', () => {
    interrupted = true;
    if (current) client.cancel(current).catch(() => undefined);
  });

  /** A run that the total budget cut short proves nothing, whatever status the case expects. */
  async function runOnce(given: Case): Promise<{ report?: Report; problems: string[] }> {
    const outOfMoney = `the total budget of ${formatUsd(flags.maxUsd)} ran out; raise --max-usd`;
    if (interrupted || left <= 0) return { problems: [interrupted ? 'interrupted' : outOfMoney] };
    const agent = pickAgent(file, given.agent);
    const own = agent.limits?.usd ?? toUsd(DEFAULT_LIMITS.nano);
    const usd = Math.min(own, toUsd(left));
    current = await client.submit(agent, given.task, { taskQueue, limits: { usd }, vars: given.vars });
    const report = await client.wait(current);
    left -= toNano(report.spend.usd);
    const problems = report.reason === 'budget' && usd < own ? [outOfMoney] : misses(given, report);
    tell(`${problems.length > 0 ? 'FAIL' : 'pass'} ${given.name} (${report.id})`);
    return { report, problems };
  }

  async function score(given: Case) {
    const runs = [];
    for (let n = 0; n < flags.repeat; n++) runs.push(await runOnce(given));
    const reports = runs.flatMap(({ report }) => report ?? []);
    const mean = (of: (report: Report) => number) =>
      reports.reduce((sum, report) => sum + of(report), 0) / (reports.length || 1);
    const means = {
      name: given.name,
      passRate: runs.filter(({ problems }) => problems.length === 0).length / runs.length,
      turns: Number(mean(({ turns }) => turns).toFixed(2)),
      toolCalls: Number(mean(({ toolCalls }) => toolCalls).toFixed(2)),
      usd: mean(({ spend }) => spend.usd),
    };
    return {
      ...means,
      problems: [...new Set(runs.flatMap(({ problems }) => problems)), ...regressions(means, baseline)],
    };
  }

  const scores: Awaited<ReturnType<typeof score>>[] = [];
  await worker.runUntil(async () => {
    for (const given of cases) scores.push(await score(given));
  });
  const passed = scores.every(({ problems }) => problems.length === 0);
  const passRate = scores.reduce((sum, { passRate }) => sum + passRate, 0) / scores.length;
  const spent = toNano(flags.maxUsd) - left;
  const outcome = { passed, passRate, usd: toUsd(spent), cases: scores };

  const percent = (rate: number) => `${Math.round(rate * 100)}%`;
  if (flags.json) printJson(outcome);
  else {
    const rows = scores.map((s) => [
      s.name,
      percent(s.passRate),
      `${s.turns}`,
      `${s.toolCalls}`,
      formatUsd(s.usd),
    ]);
    print(table([['CASE', 'PASSED', 'TURNS', 'TOOL CALLS', 'COST'], ...rows]));
    for (const { name, problems } of scores) for (const problem of problems) print(`${name}: ${problem}`);
    print(`${percent(passRate)} passed, for ${formatNano(spent)} of ${formatUsd(flags.maxUsd)}.`);
  }
  if (flags.saveBaseline && !interrupted) writeFileSync(flags.saveBaseline, `${toJson(outcome, 2)}\n`);
  return interrupted ? EXIT.cancelled : passed ? 0 : EXIT.failed;
}
