// Whether an answer counts, and what happens where a model cannot finish.
import { toUsd } from '../src/core/budget/money';
import { stoppedBy } from '../src/core/conversation/stop';
import { checkFailed, checkPassed, outOfChecks } from '../src/core/finishing/check';
import { setbackIn, type Choice } from '../src/core/finishing/shapes';
import { modelTaken, nextEntry, tryBegun, usefulTry, whyTryEnded } from '../src/core/finishing/tries';
import { agentChanged } from '../src/core/deploys/transitions';
import { say, type Fact } from '../src/core/run/facts';
import { outOfTurns } from '../src/core/run/limits';
import type { Ending } from '../src/core/run/report';
import { scopeOf } from '../src/core/run/state';
import { filesChanged } from '../src/core/workspace/transitions';
import { heldBy } from './conversation/refresh';
import { funded } from './model/reserve';
import type { Run } from './run';

/** An answer at the last moment is still worth its check. */
const LEAST_CHECK_MS = 10_000;

/** Gives the answer if it passes the agent's `done`. If not, the model is told why, until it has failed too often. */
export async function checkDone(run: Run, answer: Ending, checkMs: number): Promise<Ending | undefined> {
  const { agent, text, files } = run.state;
  const timeoutMs = Math.min(checkMs, Math.max(LEAST_CHECK_MS, run.timeLeftMs));
  const request = { agent, scope: scopeOf(run.state), text, files, timeoutMs };
  const verdict = await run.runtime.runFree('checkDone', request, 'check that the task is done');
  run.countWork(verdict.elapsedMs);
  if ('isStopped' in verdict) return stoppedBy(run.state.stop);
  const { unmet } = verdict;
  if (!unmet) {
    run.apply(checkPassed);
    run.note({ code: 'check-passed' });
    return answer;
  }
  run.apply(checkFailed, unmet);
  const ending = outOfChecks(run.state);
  run.note({ code: 'check-failed', text: unmet.text }, ending ? 'escalate' : 'retry');
  return ending;
}

/** Begins again on the next entry of `escalate`. If it cannot, the stop stands, and says why. */
export async function escalate(run: Run, stop: Ending): Promise<Ending | undefined> {
  const next = nextEntry(run.state, stop)!;
  const obstacle = async (): Promise<Fact | undefined> => {
    if (run.turnsLeft <= 0) return outOfTurns(run.state.rules.limits).fact;
    const quoted = run.interruption ? undefined : await funded(run, usefulTry(run.state, next));
    if (run.interruption) return run.interruption.fact;
    if (quoted && 'limit' in quoted) {
      const { limit, needed } = quoted;
      return { code: 'try-too-dear', limit, usd: toUsd(needed.nano), tokens: needed.tokens };
    }
    return (await beginTry(run, { entry: next.entry }, stop.reason))?.fact;
  };
  const cause = await obstacle();
  if (!cause) return undefined;
  const fact = { code: 'not-escalated', model: next.route.model, cause } as const;
  run.note(fact, 'warn');
  if (run.runtime.cancelled || run.state.stop) return run.interruption;
  return { ...stop, message: `${stop.message.replace(/\.?$/, '.')} ${say(fact)}` };
}

/** The same for the model that a resume has named. It gives the ending if the worker cannot serve that model. */
export async function takeNamedModel(run: Run): Promise<Ending | undefined> {
  const { model, after } = run.state.modelDue!;
  const refused = await beginTry(run, { model }, after);
  run.apply(modelTaken);
  return refused;
}

/** After a setback the context is cut. Otherwise the new model goes on with all of it. */
async function beginTry(run: Run, wanted: Choice, reason?: string) {
  const setback = setbackIn(reason);
  const { agent, pending, conversation, message } = run.state;
  const afresh = setback && {
    why: whyTryEnded(run.state, setback),
    pending,
    messageAt: conversation && (message?.turns ?? 0),
  };
  const request = { agent, scope: scopeOf(run.state), held: { ...heldBy(run.state), wanted }, afresh };
  const prepared = await run.runtime.runFree('changeModel', request, 'change the model');
  if ('ending' in prepared) return prepared.ending;
  const change = prepared.change!;
  run.apply(tryBegun, change, reason);
  run.apply(agentChanged, change);
  run.apply(filesChanged, prepared.files);
  const { ended, on } = run.state.tries!;
  run.note({ code: 'escalated', ...on!, last: ended.at(-1)! }, 'retry');
  return undefined;
}
