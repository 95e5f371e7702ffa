import { AsyncLocalStorage } from 'node:async_hooks';
import { currentRun, type Implementations } from '../../activities/host';
import type { Case, RecordedReply } from '../cases/case';
import type { ModelAttempt } from '../core/run/protocol';
import { textOf } from '../core/transcript/messages';
import type { Script } from './model/script';

/** A script of a case's replies. A request does not name its run, so this watches the activity that sends it. */
export function recordedModel(id: string, recorded: Case, activities: Implementations): Script {
  const sending = new AsyncLocalStorage<{ run: string; attempt: ModelAttempt }>();
  const left = new Map<string, RecordedReply[]>([[id, [...(recorded.replies ?? [])]]]);
  const subagents = [...(recorded.subagents ?? [])];
  const agents = new Map<string, string>();

  const { freezeAgent, callModel } = activities;
  activities.freezeAgent = (input, host) => {
    agents.set(currentRun(host), input.agent);
    return freezeAgent(input, host);
  };
  activities.callModel = (attempt, host) =>
    sending.run({ run: currentRun(host), attempt }, () => callModel(attempt, host));

  function claim(run: string, { messages }: ModelAttempt): RecordedReply[] {
    const given = textOf(messages[0]?.content);
    const at = subagents.findIndex(({ agent, task }) => agent === agents.get(run) && task === given);
    return at < 0 ? [] : [...subagents.splice(at, 1)[0]!.replies];
  }

  return () => {
    const { run, attempt } = sending.getStore()!;
    if (attempt.aside?.purpose === 'summary') return 'A summary of the run so far.';
    if (!left.has(run)) left.set(run, claim(run, attempt));
    const replies = left.get(run)!;
    if (attempt.aside) return replies.at(-1)?.text ?? 'The run was stopped.';
    const reply = replies.shift();
    if (reply) return reply;
    throw new Error(
      `The agent "${agents.get(run)}" asks for turn ${attempt.checkpoint.turns + 1}, but the case has no reply for it. Record the case again, or give a script.`,
    );
  };
}
