import { scopeOf } from '../../src/core/run/state';
import type { ToolRules } from '../../src/core/run/rules';
import { alreadyDone, scoped } from '../../src/core/tools/effects';
import { refusal } from '../../src/core/tools/results';
import type { Run } from '../run';
import type { TurnCall } from './turn-call';

/** Most calls are validated, and shown to `beforeTool`, as they run. These cannot wait until then. */
function needsInspection({ state }: Run, { effect, approval, external, subagent }: ToolRules): boolean {
  return Boolean(effect === 'once' || approval || external || (subagent && state.rules.hooks?.beforeTool));
}

/** Has a call parsed before it runs, and marks it as blocked or as needing a person. */
export async function inspect(run: Run, turnCall: TurnCall): Promise<void> {
  const { call, tool, fingerprints } = turnCall;
  if (!tool || !needsInspection(run, tool)) return;
  const { agent, context, message } = run.state;
  const timeoutMs = Math.max(1, Math.min(tool.timeoutMs, run.timeLeftMs));
  const inspection = await run.runtime.runFree(
    'inspectCall',
    {
      agent,
      call,
      mcp: tool.mcp,
      scope: scopeOf(run.state),
      context,
      approval: tool.external ? 'always' : tool.approval,
      timeoutMs,
    },
    `check ${call.name}`,
  );
  if (inspection.elapsedMs !== undefined) run.countWork(inspection.elapsedMs);
  if ('invalid' in inspection) {
    turnCall.blocked = inspection.invalid;
    return;
  }

  const { fingerprint, needsApproval, shown } = inspection;
  turnCall.inspected = true;
  turnCall.shown = shown?.input ?? call.input;
  // Arguments that differ only in what the schema drops or fills in are the same call.
  fingerprints.push(scoped(fingerprint, tool.oncePer, message?.number));
  if (alreadyDone(run.state.effects, { effect: tool.effect, fingerprints })) {
    turnCall.blocked = refusal(run.book.says, run.book.says.onlyOnce);
  } else if (needsApproval || tool.approval === 'always') {
    turnCall.awaitsApproval = true;
    turnCall.approved = shown && (shown.exact ? { input: shown.input } : { fingerprint });
  }
}
