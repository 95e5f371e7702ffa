// What can be told of a call before it runs.
import { formerFingerprints } from '../../src/core/deploys/once-tools';
import { guarded } from '../../src/core/guard/observation';
import { MAX_DEPTH } from '../../src/core/json';
import { callAttempted, recordUsed } from '../../src/core/run/calls';
import type { Inspected } from '../../src/core/run/protocol';
import { failed, type Ending } from '../../src/core/run/report';
import type { ToolRules } from '../../src/core/run/rules';
import { bookOf, scopeOf, toolOf, type RunState } from '../../src/core/run/state';
import type { ToolCall } from '../../src/core/tools/calls';
import { alreadyDone, countRemembered, scoped, sideEffectOf } from '../../src/core/tools/effects';
import { needsApprovalInFork } from '../../src/core/tools/forks';
import { invalidCall, refusal } from '../../src/core/tools/results';
import { withinPollWindow } from '../../src/core/tools/retries';
import { identityOf } from '../../src/core/tools/same-call';
import type { Run } from '../run';
import type { TurnCall } from './turn-call';

export function check(state: RunState, call: ToolCall, now: number, isTooDeep = false): TurnCall {
  const tool = toolOf(state, call.name);
  const watched = guarded(bookOf(state).guard, call, tool?.effect === 'read');
  const { key } = watched;
  const exempt = tool?.poll && withinPollWindow(state.polls, key, tool.poll, now);
  const known = () => state.rules.tools.flatMap(({ name, deferred }) => (deferred ? [] : name));
  const { says, people } = bookOf(state);
  const problem = tool ? isTooDeep && people.tooDeep(MAX_DEPTH) : says.noSuchTool(known());
  return {
    call,
    tool,
    guarded: { ...watched, exempt, reads: tool?.effect === 'read' },
    fingerprints: [scoped(key, tool?.oncePer, state.message?.number)],
    blocked: problem ? invalidCall(problem) : undefined,
    notes: [],
  };
}

/** Whether the record of side effects has room for these calls. Nothing is ever dropped from it. */
export function canRemember(state: RunState, calls: TurnCall[]): boolean {
  const adds = calls.some(
    ({ tool, blocked }) => !blocked && (tool?.effect === 'once' || tool?.effect === 'idempotent'),
  );
  return !adds || countRemembered(state.effects) < bookOf(state).tools.mostRemembered;
}

export const tooMuchToRemember = (most: number): Ending =>
  failed('validation', { code: 'too-many-effects', most });

/** Whether a person may have to approve it. In a fork, that is so for every call with an effect. */
export function mayNeedApproval({ state: { forkRules } }: Run, tool: ToolRules | undefined): boolean {
  return approvalOf(tool, forkRules) !== undefined;
}

function approvalOf(tool: ToolRules | undefined, fork: Run['state']['forkRules']): ToolRules['approval'] {
  const isSafe = !tool || tool.external || tool.subagent || tool.workspace === 'contained';
  const isGated = fork && !isSafe && needsApprovalInFork(fork, tool.effect);
  return isGated ? 'always' : tool?.approval;
}

/** Most calls are validated, and shown to `beforeTool`, as they run. These cannot wait until then. */
function needsInspection(run: Run, tool: ToolRules): boolean {
  const { effect, external, subagent } = tool;
  return Boolean(
    effect === 'once' ||
    external ||
    mayNeedApproval(run, tool) ||
    (subagent && run.state.rules.hooks?.beforeTool),
  );
}

/** Has a call parsed before it runs, and marks it as blocked, as answered already, or as needing a person. */
export async function inspect(run: Run, turnCall: TurnCall): Promise<void> {
  const { call, tool, fingerprints } = turnCall;
  if (!tool || turnCall.blocked || turnCall.inspected || !needsInspection(run, tool)) return;
  const { agent, context, message, forkRules: fork } = run.state;
  const { effect, key, external, subagent } = tool;
  const approval = approvalOf(tool, fork);
  const inspection = await run.runtime.runFree(
    'inspectCall',
    {
      agent,
      call,
      mcp: tool.mcp,
      scope: scopeOf(run.state),
      context,
      approval: external || effect === 'once' ? 'always' : approval,
      timeoutMs: Math.max(1, Math.min(tool.timeoutMs, run.timeLeftMs)),
      hookLater: !(approval || external || subagent) || undefined,
      // A record has a command's result, and not what it did to the files.
      fork:
        fork?.record && !subagent && !tool.workspace && !turnCall.isEdit
          ? { ...fork, effect, key }
          : undefined,
    },
    `check ${call.name}`,
  );
  if (inspection.elapsedMs !== undefined) run.countWork(inspection.elapsedMs);
  if ('invalid' in inspection) {
    turnCall.blocked = inspection.invalid;
    return;
  }

  const { fingerprint, needsApproval, shown, recorded } = inspection;
  turnCall.inspected = true;
  turnCall.shown = shown?.input ?? call.input;
  const add = (more: string[]) =>
    fingerprints.push(...more.map((each) => scoped(each, tool.oncePer, message?.number)));
  // Arguments that differ only in what the schema drops or fills in are the same call.
  add([fingerprint]);
  const isExactRepeat = alreadyDone(run.state.effects, { effect, fingerprints });
  if (effect === 'once' && run.isCurrent) add(identitiesOf(turnCall, inspection));

  const { says, people } = run.book;
  const before = [shown?.input ?? call.input, call.input].flatMap((input) =>
    formerFingerprints(run.state.formerTools ?? [], tool, input, message?.number),
  );
  if (recorded) {
    run.apply(recordUsed, recorded.at);
    run.apply(callAttempted, sideEffectOf(run.state.effects, effect, fingerprints, call.id), recorded.result);
    turnCall.recorded = { ...recorded.result, code: 'recorded' };
    turnCall.notes.push(people.recorded);
  } else if (alreadyDone(run.state.effects, { effect, fingerprints: [...fingerprints, ...before] })) {
    turnCall.blocked = refusal(says, 'repeated', isExactRepeat ? says.onlyOnce : people.sameCall(key));
  } else if (needsApproval || approval === 'always') {
    turnCall.awaitsApproval = true;
    turnCall.approved = shown && (shown.exact ? { input: shown.input } : { fingerprint });
  }
}

/** Of the arguments as the schema parsed them, and as the model wrote them. */
function identitiesOf({ call, tool }: TurnCall, { shown }: Inspected): string[] {
  const identities = [shown?.input, call.input].map((input) => identityOf({ ...call, input }, tool?.key));
  return [...new Set(identities)].filter((identity) => identity !== undefined);
}
