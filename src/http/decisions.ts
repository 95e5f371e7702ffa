// Takes the decisions in a browser's copy of a reply. Only those on calls that really wait count.
import type { RunsClient } from '../client/runs-client';
import { UsageError } from '../core/errors';
import { isRecord } from '../core/json';
import { callIdsOf } from '../history/run/decisions';
import type { RunView } from '../history/run/runs';
import type { Part, UiMessage } from './chunks';
import { Refusal } from './words';

export async function decide(
  client: RunsClient,
  view: RunView,
  { parts }: UiMessage,
  { by, mayApprove }: { by?: string; mayApprove?: boolean },
): Promise<void> {
  const { id, pendingApprovals = [], pendingCalls = [] } = view.report;
  if (pendingApprovals.length + pendingCalls.length === 0) return;
  const callIds = await callIdsOf(view.journal);
  const partFor = (call: string) =>
    parts.find(({ toolCallId }) => toolCallId && toolCallId === (callIds[call] ?? call));

  // The part's `input` is never read: what runs is what the model asked for.
  function verdict(call: string, { state, approval }: Part) {
    if (state !== 'approval-responded' || !isRecord(approval) || approval.id !== call) return undefined;
    if (approval.approved === true) return client.approve(id, call, { by });
    const reason = typeof approval.reason === 'string' ? approval.reason : undefined;
    return approval.approved === false ? client.deny(id, call, reason, { by }) : undefined;
  }
  function answer(call: string, { state, output, errorText }: Part) {
    if (state === 'output-available') return client.answer(id, call, output ?? null, { by });
    const text = typeof errorText === 'string' && errorText ? errorText : 'The page could not answer.';
    return state === 'output-error' ? client.answer(id, call, text, { isError: true, by }) : undefined;
  }

  for (const pending of [...(mayApprove ? pendingApprovals : []), ...pendingCalls]) {
    const part = partFor(pending.id);
    try {
      if (part) await (pendingCalls.includes(pending) ? answer : verdict)(pending.id, part);
    } catch (error) {
      if (!(error instanceof UsageError)) throw error;
      // If it waits no longer, another tab came first or it has expired, and the stream tells what happened.
      const now = await client.show(id);
      if (
        [...(now.pendingApprovals ?? []), ...(now.pendingCalls ?? [])].some((each) => each.id === pending.id)
      )
        throw new Refusal(400, 'That answer was not accepted. It may be too long.');
    }
  }
}
