// The model calls and tool calls of one stretch, each with its times.
import { toNano, type Nano } from '../core/budget/money';
import { childIdOf, runOf } from '../core/ids';
import type { ModelOutcome } from '../core/run/protocol';
import type { Step } from '../core/run/report';
import { bookOf, toolOf, type RunState } from '../core/run/state';
import type { ToolCall } from '../core/tools/calls';
import { callsOf } from '../core/transcript/messages';
import { isActivity, replyOf, stepsIn, type Activity, type ModelCall } from '../history/journal/events';
import type { Stretch } from '../history/run/stretches';
import { withToolsOf } from '../history/run/tools';
import type { Chat, ToolUse } from './spans';

export interface Timed {
  /** Tells it from every other in its execution. */
  key: string;
  start: number;
  end: number;
  operation: Chat | ToolUse;
}

/** A call that may have started a subagent, with the id that its run then has. */
export interface Delegation {
  id: string;
  call: ToolCall;
}

const NEVER_COLLECTED = {
  fault: { errorClass: 'transient', message: 'The run did not get the result of its batch.' },
  elapsedMs: undefined,
} as const;

export class Operations {
  readonly timed: Timed[] = [];
  readonly delegations = new Map<string, Delegation>();
  /** The latest turn's calls of tools that a person answers, until they have. */
  private external: ToolCall[] = [];
  private readonly attempts = new Map<string, number>();
  /** These have no end of their own: they last until the run next records something. */
  private lost: Timed[] = [];
  private unconfirmed: Nano;
  /** The latest model call whose bill is unknown, until a step shows what the run counted for it. */
  private unsettled?: Chat;

  private state?: RunState;

  private constructor(private readonly stretch: Stretch) {
    this.state = stretch.state;
    this.unconfirmed = stretch.since.ledger.unconfirmed.nano;
  }

  static async of(stretch: Stretch): Promise<Operations> {
    const found = new Operations(stretch);
    if (stretch.turn) await found.noteCalls(stretch.turn);
    for (const event of stretch.events) if (isActivity(event)) await found.add(event);
    found.settle(stretch.mark.ledger.unconfirmed.nano, stretch.mark.time);
    return found;
  }

  private async add(activity: Activity): Promise<void> {
    for (const [at, step] of (await stepsIn(activity)).entries())
      this.step(step, `${activity.activityId}.${at}`);

    if (activity.kind === 'modelCall') {
      const [request, output] = await Promise.all([activity.input(), activity.output()]);
      const outcome: (ModelOutcome & { elapsedMs?: number }) | undefined =
        output && 'batch' in output ? NEVER_COLLECTED : output;
      const fault = outcome && 'fault' in outcome ? outcome.fault : undefined;
      if (fault?.held) return;
      const attempt = this.count(`${request.checkpoint.turns} ${request.aside?.purpose}`);
      const chat: Chat = { kind: 'chat', request, outcome, attempt, unconfirmed: 0 };
      const isKnown = outcome && 'reply' in outcome ? outcome.reply.charge : fault?.unbilled;
      if (!isKnown) this.unsettled = chat;
      // A call in a batch lasts from when it is sent until it is collected.
      const ms = request.route.batch && output === outcome ? outcome && Infinity : outcome?.elapsedMs;
      this.push(activity, chat, ms);
      await this.noteCalls(activity);
    }
    if (activity.kind === 'toolCall') {
      const [{ call, checkpoint }, outcome] = await Promise.all([activity.input(), activity.output()]);
      if (outcome?.crowded) return;
      const { turns: turn } = checkpoint;
      const attempt = this.count(`${turn} ${call.id}`);
      this.push(activity, { kind: 'tool', call, turn, attempt, result: outcome?.result }, outcome?.elapsedMs);
    }
  }

  private push({ activityId: key, time, endedAt = time }: Activity, operation: Chat | ToolUse, ms?: number) {
    // An activity may have waited for a worker, which is not part of the call.
    const timed = { key, start: Math.max(time, endedAt - (ms ?? 0)), end: endedAt, operation };
    this.timed.push(timed);
    if (ms === undefined) this.lost.push(timed);
  }

  private count(key: string): number {
    const attempt = (this.attempts.get(key) ?? 0) + 1;
    this.attempts.set(key, attempt);
    return attempt;
  }

  private async noteCalls(activity: ModelCall): Promise<void> {
    const { journal } = this.stretch;
    let state = this.state;
    const [{ checkpoint, aside }, reply] = await Promise.all([activity.input(), replyOf(activity)]);
    if (!state || aside || !reply) return;
    const [run, turn] = [runOf(journal.execution.workflowId), checkpoint.turns + 1];
    const calls = callsOf(reply.content);
    // A deploy may have brought the tool since the execution began.
    if (state === this.stretch.state && calls.some(({ name }) => !toolOf(state!, name))) {
      for (const event of await journal.all()) state = await withToolsOf(state, event);
      this.state = state;
    }
    this.external = calls.filter(({ name }) => toolOf(state, name)?.external);
    for (const [at, call] of calls.entries()) {
      if (!toolOf(state, call.name)?.subagent) continue;
      const id = childIdOf(run, call.name, turn, at, bookOf(state).longestChildId);
      this.delegations.set(id, { id, call });
    }
  }

  private step(step: Step, key: string): void {
    // A step of the run's own, such as for a signal, can come while a call is in flight.
    if (step.kind === 'run') return;
    const end = Date.parse(step.time);
    this.settle(toNano(step.spend.unconfirmedUsd), end);

    const at = this.external.findIndex(({ name }) => name === step.last_tool);
    if (step.kind !== 'tool' || step.decision === 'warn' || at < 0) return;
    const { error_class: errorClass, message: text, loop_iteration: turn } = step;
    const result = errorClass
      ? ({ status: 'error', errorClass, text } as const)
      : ({ status: 'ok', text: '' } as const);
    const call = this.external.splice(at, 1)[0]!;
    const start = Math.min(end, this.timed.at(-1)?.end ?? this.stretch.since.time);
    this.timed.push({ key, start, end, operation: { kind: 'tool', call, turn, attempt: 1, result } });
  }

  private settle(unconfirmed: Nano, time: number): void {
    if (this.unsettled) this.unsettled.unconfirmed = unconfirmed - this.unconfirmed;
    for (const timed of this.lost) timed.end = Math.max(timed.start, time);
    [this.unconfirmed, this.unsettled, this.lost] = [unconfirmed, undefined, []];
  }
}
