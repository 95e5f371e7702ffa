import { attachmentsIn, holdsBytes } from '../../src/core/files/attachments';
import { attachmentsStored, canShrink } from '../../src/core/files/transitions';
import { diagnoseRefusal } from '../../src/core/guard/diagnosis';
import type { ModelFault } from '../../src/core/model/faults';
import { destinationKey } from '../../src/core/model/routes';
import { fellBack, providerFailed } from '../../src/core/model/transitions';
import { overbilled } from '../../src/core/run/limits';
import { failed, invalid, stopped, type Ending } from '../../src/core/run/report';
import { routeOf } from '../../src/core/run/state';
import { nextRetry, type Retries, type Retry } from '../../src/core/tools/retries';
import { asSent, type SideRequest } from '../../src/core/transcript/context';
import type { Message } from '../../src/core/transcript/messages';
import { refreshAgent } from '../conversation/refresh';
import { backOff } from '../retry';
import type { Run, StepFacts } from '../run';
import { attempter, type Answer } from './attempt';
import { endOutage } from './gate';

/** `later` means that the run now waits out an outage or has another model, and asks again at the start of a turn. */
export type Asked = Answer | { ending: Ending } | { tooLong: true } | { later: true };

/** Gets one reply from the model, with the retries that its errors allow. */
export async function askModel(run: Run, side?: SideRequest, messages = run.state.pending): Promise<Asked> {
  if (messages.some(holdsBytes)) {
    const ending = await storeBytes(run);
    return ending ? { ending } : askModel(run, side);
  }
  const { rules, turns } = run.state;
  const step = { kind: 'model', loop_iteration: side ? turns : turns + 1 } as const;
  const name = side?.purpose ?? `turn ${turns + 1}`;
  const attempt = attempter(run, messages, side);
  let used: Retries = {};

  for (let tries = 1; ; tries++) {
    const outcome = await attempt(tries > 1 ? `${name}, try ${tries}` : name);
    if ('reply' in outcome) endOutage(run);
    if (!('fault' in outcome)) return outcome;
    if (run.interruption) return { ending: run.interruption };

    const { fault, certain } = outcome;
    const moved = fault.gone && (await moveOn(run));
    if (moved) return moved;
    if (fault.attachment) return withoutSending(run, fault, step);
    if (mayBeDeadLink(run, fault, asSent(messages, side), side))
      return withoutSending(run, { ...fault, attachment: 'old' }, step);
    // A run that waits out an outage has used its retries for that.
    const retry =
      run.state.outage && fault.outage
        ? undefined
        : nextRetry(rules.retries, used, fault, run.runtime.random());
    if (retry && !fault.tooLong && retry.waitMs < run.timeLeftMs) {
      used = retry.used;
      await backOff(run, retry, fault, step, { atOnce: certain });
      continue;
    }

    if (isMistyped(run, fault)) return { ending: unreachable(run, fault, step) };
    const waits = fault.outage && Boolean(run.state.rules.timeouts.outageMs);
    const decision = fault.tooLong || waits ? 'retry' : 'escalate';
    run.step({
      ...step,
      decision,
      fact: { code: 'error', text: fault.message },
      error_class: fault.errorClass,
    });
    if (fault.overloaded && fallBack(run, 'overload')) return askModel(run, side, messages);
    if (fault.tooLong) return { tooLong: true };
    if (!waits) return { ending: giveUp(run, fault, tries, retry) };
    run.apply(providerFailed, fault, run.runtime.now());
    return { later: true };
  }
}

/** A reply keeps its agent through a deploy, but cannot keep a model that is gone. So it takes the new agent now. */
async function moveOn(run: Run): Promise<Asked | undefined> {
  const before = destinationKey(routeOf(run.state));
  const ending = await refreshAgent(run);
  if (ending) return { ending };
  if (destinationKey(routeOf(run.state)) === before) return undefined;
  endOutage(run);
  return { later: true };
}

/** The API fetches a URL or a file of its own for every request, so one that worked before can fail them all. */
const mayBeDeadLink = ({ state }: Run, fault: ModelFault, sent: Message[], side?: SideRequest) =>
  fault.errorClass === 'validation' &&
  !fault.tooLong &&
  !side?.excerptBytes &&
  Boolean(state.size.attached?.linked) &&
  attachmentsIn(sent).length === 0;

/** A summary gets rid of an old attachment, unless it is the task's and one has been made already. */
function withoutSending(run: Run, fault: ModelFault, step: Partial<StepFacts>): Asked {
  const { errorClass, message, attachment } = fault;
  const canSummarise = attachment === 'old' && canShrink(run.state);
  const decision = canSummarise ? 'retry' : 'escalate';
  run.step({
    ...step,
    kind: 'model',
    decision,
    fact: { code: 'error', text: message },
    error_class: errorClass,
  });
  return canSummarise
    ? { tooLong: true }
    : { ending: failed(errorClass, { code: 'invalid', text: message }) };
}

/** Nothing has ever answered at the address. One that only refuses may be down, if the agent expects that. */
function isMistyped(run: Run, { unreached }: ModelFault): boolean {
  const { turns, outage, parent, rules } = run.state;
  if (!unreached || turns > 0 || outage || parent || !run.isCurrent) return false;
  return unreached.isWrong || !rules.timeouts.expectsOutage;
}

function unreachable(run: Run, { unreached, message, errorClass }: ModelFault, step: Partial<StepFacts>) {
  run.step({
    ...step,
    kind: 'model',
    decision: 'escalate',
    fact: { code: 'error', text: message },
    error_class: errorClass,
  });
  const provider = routeOf(run.state).via?.provider;
  return failed(errorClass, { code: 'wrong-address', origin: unreached!.origin, provider, text: message });
}

function giveUp(run: Run, { errorClass, message, outage }: ModelFault, tries: number, retry?: Retry): Ending {
  const canWait = outage === true;
  if (retry) {
    const { waitMs } = retry;
    return stopped('time', { code: 'wait-too-long', waitMs, leftMs: run.timeLeftMs, errorClass, canWait });
  }
  const ending = failed(errorClass, { code: 'provider-failed', tries, text: message, canWait });
  const diagnosis = diagnoseRefusal(errorClass);
  return { ...ending, ...(diagnosis && { diagnosis }) };
}

/** Hands the run to its fallback model, if it has one that has not taken over yet. */
export function fallBack(run: Run, after: 'overload' | 'refusal'): boolean {
  const { rules, onFallback } = run.state;
  if (!rules.fallback || onFallback) return false;
  run.apply(fellBack);
  run.note({ code: 'fell-back', model: rules.fallback.model, after }, 'retry');
  return true;
}

/** Stops the run, and all that share its money, if a reply cost more than was reserved for it. */
export function overrun(run: Run, { reply, reservation }: Answer): Ending | undefined {
  if (run.state.rules.soft || !reply.charge || reply.charge.nano <= reservation.nano) return undefined;
  run.family.brake(overbilled(reply.charge.nano, reservation.nano));
  return run.family.braked;
}

/** Stores the data that came in a workflow's own input or signal, so that it is checked and counted like any other. */
export async function storeBytes(run: Run): Promise<Ending | undefined> {
  const messages = run.state.pending;
  const stored = await run.runtime.runFree('storeAttachments', { messages }, 'store the attachments');
  if ('problem' in stored) return invalid(stored.problem);
  run.apply(attachmentsStored, stored.messages);
  return undefined;
}
