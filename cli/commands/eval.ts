import { compileAgents } from '../../src/agent/compile-agent';
import { plural } from '../../src/core/text';
import { Rehearsal } from '../../src/testing/rehearsal';
import { mayHaveTool } from '../../src/testing/stand-ins';
import { activitiesFor } from '../../worker/activities';
import { lateErrorText } from '../../worker/stray-errors';
import { serve } from '../../worker/worker';
import { entrantsFor, type Job } from '../eval/entrants';
import { checkWritable, readBaseline, readCases, save } from '../eval/files';
import { junitXml, summary } from '../eval/output';
import { runCases, type EvalOptions } from '../eval/run-cases';
import { baselineFor } from '../eval/scores';
import type { CommonFlags } from '../input/flags';
import { agentsFor } from '../input/load';
import { checkVars } from '../input/vars';
import { setRemedy } from '../output/lost-output';
import { colors, EXIT, print, printJson, tell, toJson, typable } from '../output/terminal';
import { quietTemporal } from '../run/local-worker';
import { openSession } from '../session';

interface Flags extends CommonFlags {
  agent: string;
  model?: string[];
  maxUsd: number;
  repeat: number;
  concurrency: number;
  recorded?: boolean;
  liveTools?: boolean;
  baseline?: string;
  saveBaseline?: string;
  junit?: string;
}

const AGAIN =
  'To score the cases again, repeat the command, which bills them again. Its runs are kept: loopfuse list';

export default async function evaluate(
  files: string[],
  { model: models = [], ...flags }: Flags,
): Promise<number> {
  const cases = readCases(files);
  const baseline = flags.baseline ? readBaseline(flags.baseline) : [];
  for (const path of [flags.junit, flags.saveBaseline]) if (path) checkWritable(path);
  const file = await agentsFor(flags);
  const rehearsal = new Rehearsal(flags.liveTools ? 'all' : flags.recorded ? 'none' : 'reads');
  const { entrants, posts } = entrantsFor(file, cases, models, (agents) => {
    const activities = activitiesFor({ ...file, agents, aroundTool: rehearsal.around });
    rehearsal.takeOver(activities.implementations);
    return activities;
  });
  const { jobs } = entrants[0]!;
  for (const { given, agent } of jobs) if (given.vars) await checkVars(agent, given.vars);
  for (const job of jobs) warnOfUnknownTools(job, file.anthropic);
  for (const { model } of entrants)
    if (baseline.length > 0 && baselineFor(baseline, model).length === 0)
      tell(`The baseline has no results for ${model ?? 'a run without --model'}.`, colors.yellow);

  quietTemporal();
  const { store, target } = await openSession(flags);
  // All the workers stay until the end, since one that stops closes the tools that they share.
  async function serving([post, ...rest]: typeof posts): ReturnType<typeof runCases> {
    if (!post) {
      const onTrial = progress(entrants.length * cases.length * flags.repeat);
      return runCases(entrants, { ...flags, store, rehearsal, baseline, signal, onTrial });
    }
    const worker = await serve(target, [post.taskQueue], post.activities, {
      onLateError: (late) => tell(lateErrorText(late)),
    });
    return worker.runUntil(() => serving(rest));
  }
  const signal = interruption();
  const outcome = await serving(posts);

  setRemedy(AGAIN);
  if (flags.json) printJson(outcome);
  else print(summary(outcome, flags.maxUsd, process.stdout.columns || undefined));
  if (outcome.cases.some(({ refused }) => refused.length > 0)) tell(adviceOnRefusals(flags), colors.yellow);
  const unsaved = [
    flags.junit && save(flags.junit, junitXml(outcome)),
    flags.saveBaseline && !signal.aborted && save(flags.saveBaseline, toJson(outcome, 2)),
  ].filter(Boolean);
  if (unsaved.length > 0) {
    tell(`${unsaved.join('\n')}\n${typable(AGAIN)}`);
    return EXIT.failed;
  }
  return signal.aborted ? EXIT.cancelled : outcome.passed ? 0 : EXIT.failed;
}

/** A misspelt name in `never` would pass for ever. It is no error, since the mend may have been to remove the tool. */
function warnOfUnknownTools({ given, agent }: Job, anthropic: Parameters<typeof compileAgents>[1]): void {
  if (!given.expect.never) return;
  const agents = compileAgents([agent], anthropic);
  for (const name of given.expect.never.filter((name) => !mayHaveTool(agents, name)))
    tell(`${given.name}: expect.never names "${name}", but the agent has no such tool.`, colors.yellow);
}

/** A second signal ends the process at once. */
function interruption(): AbortSignal {
  const interrupted = new AbortController();
  for (const name of ['SIGINT', 'SIGTERM'] as const) {
    process.on(name, () => {
      if (interrupted.signal.aborted) process.exit(EXIT[name]);
      tell('Cancelling the runs under way.');
      interrupted.abort();
    });
  }
  return interrupted.signal;
}

function progress(runs: number): EvalOptions['onTrial'] {
  let done = 0;
  tell(`Starting ${plural(runs, 'run')}.`, colors.dim);
  return ({ name, model }, { problems, report }) => {
    const about = [name, model && `on ${model}`, report && `(${report.id})`].filter(Boolean).join(' ');
    tell(`[${++done}/${runs}] ${problems.length > 0 ? 'FAIL' : 'pass'} ${about}`);
  };
}

const adviceOnRefusals = ({ liveTools }: Flags) =>
  liveTools
    ? 'A call that waits for a person is never run, even with --live-tools. Add its result to the case\'s "calls".'
    : 'A call that the case has no result for is refused. Add its result to the case\'s "calls", or pass --live-tools to run tools for real, with their effects.';
