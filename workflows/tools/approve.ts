// Decides which calls need a person, and waits for that person.
import { CANCELLED, RUNNING } from '../../src/core/run/report';
import { waitingForApproval } from '../../src/core/run/signals';
import { alreadyDone } from '../../src/core/tools/effects';
import { refusal } from '../../src/core/tools/results';
import { repay } from '../pool/borrow';
import type { Run } from '../run';
import { waitFor } from '../wait-for';
import type { TurnCall } from './turn-call';

/** Most calls are validated as they run. One that is `once`, or may need a person, is parsed first. */
export async function inspect(run: Run, turnCall: TurnCall): Promise<void> {
  const { call, tool, fingerprints } = turnCall;
  if (!tool || (tool.effect !== 'once' && !tool.approval)) return;
  const { agent, context } = run.state;
  const timeoutMs = Math.max(1, Math.min(tool.timeoutMs, run.timeLeftMs));
  const inspection = await run.runtime.runFree(
    'inspectCall',
    { agent, call, mcp: tool.mcp, context, approval: tool.approval, timeoutMs },
    `check ${call.name}`,
  );
  if (inspection.elapsedMs !== undefined) run.countWork(inspection.elapsedMs);
  if ('invalid' in inspection) {
    turnCall.blocked = inspection.invalid;
    return;
  }

  const { fingerprint, needsApproval, shown } = inspection;
  // Arguments that differ only in what the schema drops or fills in are the same call.
  fingerprints.push(fingerprint);
  if (alreadyDone(run.state.effects, { effect: tool.effect, fingerprints })) {
    turnCall.blocked = refusal(run.book.says, run.book.says.onlyOnce);
  } else if (needsApproval || tool.approval === 'always') {
    turnCall.awaitsApproval = { input: shown?.input ?? call.input };
    turnCall.approved = shown && (shown.exact ? { input: shown.input } : { fingerprint });
  }
}

/** Asks about all of the turn's calls at once, so that a person sees them together. Only an approval lets one run. */
export async function approve(run: Run, turn: TurnCall[]): Promise<void> {
  const { approvalMs } = run.state.rules.timeouts;
  const { says } = run.book;
  const asked = turn.flatMap((call, at) =>
    call.awaitsApproval ? { call, id: `call-${run.state.turns}-${at + 1}` } : [],
  );
  await repay(run);
  const deadline = run.runtime.now() + approvalMs;
  const expiresAt = new Date(deadline).toISOString();
  run.approvals.ask(
    asked.map(({ id, call }) => ({ id, tool: call.call.name, input: call.awaitsApproval?.input, expiresAt })),
  );
  await waitForDecisions(run, deadline);

  const decisions = run.approvals.close();
  for (const { id, call } of asked) {
    const decided = decisions.get(id);
    call.awaitsApproval = undefined;
    if (decided?.verdict === 'approve') continue;
    call.blocked = refusal(says, decided ? says.denied(decided.reason) : says.expired(approvalMs));
  }
}

async function waitForDecisions(run: Run, deadline: number): Promise<void> {
  const { approvals, runtime } = run;
  if (run.interruption) return run.show(RUNNING);
  let shown = approvals.pending;
  try {
    await waitFor(run, {
      standing: waitingForApproval(shown),
      isOver: () => approvals.pending !== shown,
      stretchMs: () => Math.max(1, deadline - runtime.now()),
      async goOn() {
        shown = approvals.pending;
        if (shown.length === 0 || runtime.now() >= deadline || run.interruption) return false;
        // A reader finds the decisions in the history, so the arguments need not be written there again.
        if (run.book.tools.recordsEachDecision) await run.record(waitingForApproval(shown));
        else run.show(waitingForApproval(shown));
        return true;
      },
    });
  } catch (error) {
    // The turn still needs its results, so a cancel does not leave it here.
    if (runtime.endingIn(error) !== CANCELLED) throw error;
    run.countWork(0);
    run.show(RUNNING);
  }
}
