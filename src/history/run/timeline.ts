// A whole run in order, with what a compaction, a rollover or a resume has since dropped from its context.
import type { Charge } from '../../core/budget/cost';
import { childIdOf } from '../../core/ids';
import type { ModelFault } from '../../core/model/faults';
import { isCarried } from '../../core/run/input';
import type { Checkpoint, ModelAttempt, Timed, ToolOutcome } from '../../core/run/protocol';
import type { Report, Step } from '../../core/run/report';
import { bookOf, toolOf, type RunState } from '../../core/run/state';
import { unpack } from '../../core/run/step-log';
import type { ToolCall } from '../../core/tools/calls';
import type { Effect } from '../../core/tools/effects';
import { resultsIn, type SentResult } from '../../core/transcript/authors';
import type { Prompt, SideRequest } from '../../core/transcript/context';
import { callsOf, type Block, type Message } from '../../core/transcript/messages';
import { changeIn, checkpointIn, messagesIn, type Activity, type JournalEvent } from '../journal/events';
import { journalsBack } from '../journal/executions';
import type { Journal } from '../journal/journal';
import type { Store } from '../store';
import { unpackPrompt } from '../transcript/transcript';
import { withToolsOf } from './tools';
import { closingStep, readRun } from './runs';

export interface TimelineCall extends ToolCall {
  /** Each time that a worker was given it, with the arguments that it was given. One that was lost has no outcome. */
  attempts: { input: unknown; effect: Effect; fingerprints: string[]; outcome?: Timed<ToolOutcome> }[];
  /** The result as the model was sent it. */
  sent?: SentResult;
  /** If the tool is a subagent: the id of its run. A call that was refused started none. */
  subagent?: string;
}

export interface TimelineReply {
  /** A summary has the number of the turn that follows it. */
  turn: number;
  purpose?: SideRequest['purpose'];
  model: string;
  content: Block[];
  stopReason: string;
  /** False for one that was paid for but is no part of the conversation, such as one that was cut off. */
  kept: boolean;
  /** Undefined when its bill is unknown. */
  charge?: Charge;
  elapsedMs: number;
  calls: TimelineCall[];
}

export type Moment =
  /** From a person or the runner, as its facts say. Attachments are references. */
  | { message: Message }
  | { reply: TimelineReply }
  | { fault: ModelFault; turn: number }
  | { step: Step }
  /** The run had ended, and a resume or a new message took it up again. */
  | { resumed: true };

export interface Timeline {
  report: Report;
  /** Undefined if the run has not begun. */
  state?: RunState;
  prompt?: Prompt;
  /** The task's first words, which are known even where `moments` lack the task. */
  taskLine?: string;
  /** False when retention has deleted the run's first executions. */
  whole: boolean;
  moments: Moment[];
}

export async function readTimeline(store: Store, id: string): Promise<Timeline> {
  const { report, state, journal, description } = await readRun(store, id);
  const journals: Journal[] = [];
  for await (const [each] of journalsBack(store, journal.execution)) journals.unshift(each);
  const teller = await new Teller(report.id, state).read(journals);
  const last = await closingStep(store, id);
  const whole = !isCarried((await journals[0]?.start())?.input);
  const { prompt, moments } = teller;
  const { task } = description.memo;
  const taskLine = typeof task === 'string' ? task : undefined;
  return {
    report,
    state: teller.state,
    prompt,
    taskLine,
    whole,
    moments: last ? [...moments, { step: last }] : moments,
  };
}

/** Those of some executions, oldest first. `pending` is what the run has yet to send. */
export async function momentsOf(
  id: string,
  state: RunState,
  journals: Journal[],
  pending: Message[],
): Promise<Moment[]> {
  const teller = await new Teller(id, state).read(journals);
  teller.send(pending);
  return teller.moments;
}

class Teller {
  readonly moments: Moment[] = [];
  prompt?: Prompt;
  /** The messages that no kept reply has followed. A retry, a summary and a resume each send them again. */
  private unanswered: string[] = [];
  /** The latest reply, until a checkpoint shows whether the run went on from it. */
  private latest?: { reply: TimelineReply; activityId: string; runId: string };
  private calls = new Map<string, TimelineCall>();
  private readonly attempts = new Map<string, TimelineCall['attempts'][number]>();

  constructor(
    private readonly id: string,
    /** It gains the tools that the run took on its way, and loses none. */
    public state?: RunState,
  ) {}

  async read(journals: Journal[]): Promise<this> {
    for (const [at, each] of journals.entries()) {
      if (at > 0 && each.execution.workflowId !== journals[at - 1]!.execution.workflowId)
        this.moments.push({ resumed: true });
      for await (const event of each.forwards())
        await (event.kind === 'finished' ? this.finished(event.activity) : this.began(event));
    }
    return this;
  }

  private async began(activity: JournalEvent): Promise<void> {
    const checkpoint = await checkpointIn(activity);
    if (checkpoint) this.comeTo(checkpoint);
    this.send(await messagesIn(activity));
    if (activity.kind === 'toolCall') {
      const { call, deed } = await activity.input();
      const attempt = { input: call.input, effect: deed.effect, fingerprints: deed.fingerprints };
      this.calls.get(call.id)?.attempts.push(attempt);
      this.attempts.set(activity.activityId, attempt);
    }
  }

  private async finished(activity: Activity): Promise<void> {
    if (activity.kind === 'agentFrozen' || activity.kind === 'contextCopied') {
      const opening = await activity.output();
      this.prompt ??=
        opening && 'prompt' in opening ? opening.prompt && unpackPrompt(opening.prompt) : undefined;
    }
    const change = await changeIn(activity);
    if (change) this.comeTo({ context: change.from, steps: [] });
    if (this.state) this.state = await withToolsOf(this.state, activity);
    if (activity.kind === 'toolCall') {
      const attempt = this.attempts.get(activity.activityId);
      if (attempt) attempt.outcome = await activity.output();
    }
    if (activity.kind !== 'modelCall') return;
    const [input, outcome] = await Promise.all([activity.input(), activity.output()]);
    const turn = input.checkpoint.turns + 1;
    if (outcome && 'fault' in outcome && !outcome.fault.held)
      this.moments.push({ fault: outcome.fault, turn });
    if (!outcome || !('reply' in outcome)) return;
    const { content, stopReason, charge, context } = outcome.reply;
    const reply = {
      turn,
      purpose: input.aside?.purpose,
      model: input.route.model,
      content,
      stopReason,
      kept: false,
      charge,
      elapsedMs: outcome.elapsedMs,
      calls: this.callsIn(input, content),
    };
    this.latest = { reply, ...context };
    this.moments.push({ reply });
  }

  private comeTo({ context, steps }: Pick<Checkpoint, 'context' | 'steps'>): void {
    const { latest } = this;
    if (latest?.activityId === context.activityId && latest.runId === context.runId) {
      latest.reply.kept = true;
      this.calls = new Map(latest.reply.calls.map((call) => [call.id, call]));
      this.unanswered = [];
      this.latest = undefined;
    }
    for (const step of steps) this.moments.push({ step: unpack(step) });
  }

  send(messages: Message[]): void {
    for (const [at, message] of messages.entries()) {
      const results = resultsIn(message);
      for (const sent of results) Object.assign(this.calls.get(sent.id) ?? {}, { sent });
      const json = results.length > 0 ? '' : JSON.stringify(message.content);
      // A new try is told again what people have said.
      const isNew = message.facts?.author !== 'person' || !message.facts.isRepeated;
      if (json && isNew && this.unanswered[at] !== json) this.moments.push({ message });
      this.unanswered[at] = json;
    }
  }

  private callsIn({ checkpoint, aside }: ModelAttempt, content: Block[]): TimelineCall[] {
    const { id, state } = this;
    return (aside ? [] : callsOf(content)).map((call, at) => ({
      ...call,
      attempts: [],
      subagent:
        state && toolOf(state, call.name)?.subagent
          ? childIdOf(id, call.name, checkpoint.turns + 1, at, bookOf(state).longestChildId)
          : undefined,
    }));
  }
}
