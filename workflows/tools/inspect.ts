import { needsApprovalInFork } from '../../src/core/run/fork';
import type { Inspected } from '../../src/core/run/protocol';
import type { ToolRules } from '../../src/core/run/rules';
import { scopeOf } from '../../src/core/run/state';
import { callAttempted, recordUsed } from '../../src/core/run/transitions/tools';
import { alreadyDone, scoped, sideEffectOf } from '../../src/core/tools/effects';
import { refusal } from '../../src/core/tools/results';
import { identityOf } from '../../src/core/tools/same-call';
import type { Run } from '../run';
import type { TurnCall } from './turn-call';

/** Whether a person may have to approve it. In a fork, that is so for every call with an effect. */
export function mayNeedApproval({ state: { forkRules } }: Run, tool: ToolRules | undefined): boolean {
  return approvalOf(tool, forkRules) !== undefined;
}

function approvalOf(tool: ToolRules | undefined, fork: Run['state']['forkRules']): ToolRules['approval'] {
  const isGated = tool && fork && !tool.external && !tool.subagent && needsApprovalInFork(fork, tool.effect);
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
      fork: fork?.record && !subagent && !turnCall.isEdit ? { ...fork, effect, key } : undefined,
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
  if (recorded) {
    run.apply(recordUsed, recorded.at);
    run.apply(callAttempted, sideEffectOf(run.state.effects, effect, fingerprints, call.id), recorded.result);
    turnCall.recorded = recorded.result;
    turnCall.notes.push(people.recorded);
  } else if (alreadyDone(run.state.effects, { effect, fingerprints })) {
    turnCall.blocked = refusal(says, isExactRepeat ? says.onlyOnce : people.sameCall(key));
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
