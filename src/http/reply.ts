// Turns what happens during one reply into the chunks of one assistant message.
import { isPoolStop } from '../core/run/limits';
import type { PendingApproval, Report, Spend, Standing } from '../core/run/report';
import type { CallMade, CallResult, News, TurnText } from '../history/follow/news';
import type { Chunk, Part, Source, UiMessage } from './chunks';
import { errorTextOf, outcomeOf, type Outcome } from './outcomes';
import { plainly, WORDS } from './words';

/** A reply is named after its message, so that every stream of it replaces the same one. */
export const REPLY_PREFIX = 'reply-';

interface Call extends CallMade {
  state: 'made' | 'shown' | 'ended';
  ran?: boolean;
  /** It is a subagent's, which has only said that it waits for a person. */
  isBelow?: boolean;
  /** Its id as a pending call, once a person has been asked. */
  asked?: { id: string; external: boolean };
}

/** The step that the browser is on: one reply of the model's. */
interface Step {
  /** The browser has its start. */
  begun: boolean;
  /** What the browser has of its text, which may be a failed attempt's. */
  shown: string;
  /** The browser has later steps too. */
  past: boolean;
  textOpen?: boolean;
  /** What the browser has of its thinking. Null if it brought the step with it, and so has all. */
  thought?: string | null;
  thoughtOpen?: boolean;
  attempt?: { id: string; text: string };
  complete?: boolean;
}

export class Reply {
  /** It has sent its last chunk. */
  over = false;
  private out: Chunk[] = [];
  private readonly calls = new Map<string, Call>();
  private readonly hadSteps: string[] = [];
  private readonly hadCalls = new Map<unknown, Part>();
  private readonly sources = new Set<unknown>();
  private step?: Step;
  private steps = 0;
  private spend?: Spend;

  /** `had` is the browser's copy, where it goes on with that. It decides only what need not be sent again. */
  constructor(messageId: string, had?: UiMessage) {
    this.out.push({ type: 'start', messageId: REPLY_PREFIX + messageId });
    for (const part of had?.parts ?? []) {
      if (part.type === 'step-start') this.hadSteps.push('');
      if (part.type === 'text') this.hadSteps.push((this.hadSteps.pop() ?? '') + String(part.text));
      if (part.sourceId) this.sources.add(part.sourceId);
      if (part.toolCallId) this.hadCalls.set(part.toolCallId, part);
    }
  }

  /** The chunks since the last time. */
  take(): Chunk[] {
    return this.out.splice(0);
  }

  hear(news: News): void {
    if ('step' in news) this.spend = news.step.spend;
    if ('text' in news) this.text(news.text);
    if ('call' in news) this.calls.set(news.call.id, { ...news.call, state: 'made' });
    if ('result' in news) this.result(news.result);
    if ('progress' in news && this.show(news.progress.id)) {
      const { id: toolCallId, value: output } = news.progress;
      this.send({
        type: 'tool-output-available',
        toolCallId,
        output,
        preliminary: true,
        providerExecuted: true,
      });
    }
  }

  /** The thinking so far of the model's current reply. A retry that thinks otherwise gets a part of its own. */
  think(whole: string): void {
    if (whole === '') return;
    const step = this.currentStep();
    const { thought = '' } = step;
    if (thought === null || thought.startsWith(whole)) return;
    const goesOn = whole.startsWith(thought);
    if (!goesOn) this.closeThought();
    this.begin();
    if (!step.thoughtOpen) this.send({ type: 'reasoning-start', id: this.textId });
    this.send({ type: 'reasoning-delta', id: this.textId, delta: whole.slice(goesOn ? thought.length : 0) });
    Object.assign(step, { thought: whole, thoughtOpen: true });
  }

  cite(source: Source): void {
    if (!this.sources.has(source.sourceId)) this.send(source);
    this.sources.add(source.sourceId);
  }

  /** A call is shown only once it runs or waits. The SDK sends no decision while another part is unsettled. */
  running(callId: string): void {
    const call = this.show(callId);
    if (call) call.ran = true;
  }

  asked(standing: Standing, callIds: Record<string, string> = {}): void {
    const { pendingApprovals = [], pendingCalls = [] } = standing as Partial<Report>;
    for (const { id, tool, input } of [...pendingApprovals, ...pendingCalls]) {
      const callId = callIds[id] ?? id;
      if (!callIds[id] && !this.calls.has(id))
        this.calls.set(id, { id, tool, input, turn: 0, state: 'made', isBelow: true });
      const call = this.calls.get(callId);
      const external = pendingCalls.some((each) => each.id === id);
      // A person decides on the arguments that will run, as the schema parsed them.
      if (call) Object.assign(call, { input, asked: { id, external } });
    }
    // Nothing runs during a wait, so these have had their last try.
    for (const call of this.calls.values()) if (call.ran) this.fail(call.id, 'failed');
  }

  /** Ends the stream, though not the reply, on the calls that wait for a person. */
  wait(pending: PendingApproval[]): void {
    this.completeInputs(pending);
    for (const call of this.calls.values()) {
      const { id: toolCallId, tool: toolName, input, asked } = call;
      if (!asked || call.state === 'ended') continue;
      const had = this.hadCalls.get(toolCallId);
      if (!pending.some(({ id }) => id === asked.id)) {
        // Left as the page's own, an answer would be sent again and again.
        if (asked.external && had)
          this.send({
            type: 'tool-output-available',
            toolCallId,
            output: had.output ?? null,
            providerExecuted: true,
          });
      } else if (!asked.external) {
        this.show(toolCallId);
        this.send({ type: 'tool-approval-request', toolCallId, approvalId: asked.id });
      } else if (had?.state !== 'input-available' || had.providerExecuted) {
        this.begin();
        this.send({ type: 'tool-input-available', toolCallId, toolName, input, providerExecuted: false });
      }
    }
    this.finish('tool-calls');
  }

  /** Calls that someone else must approve look to the page as if they were running. */
  waitForOthers(pending: PendingApproval[]): void {
    this.completeInputs(pending);
    for (const { id, asked } of this.calls.values())
      if (pending.some((each) => each.id === asked?.id)) this.show(id);
  }

  /** A parent's journal has only the start of a subagent's long arguments. */
  private completeInputs(pending: PendingApproval[]): void {
    for (const { id, input } of pending) Object.assign(this.calls.get(id) ?? {}, { input });
  }

  /** With no ending, another message has cut in. */
  end(ending?: Pick<Report, 'status' | 'reason' | 'fact'>, spend = this.spend): void {
    this.spend = spend;
    const isStopped = ending?.reason === 'interrupted';
    for (const { id, asked, ran, isBelow } of this.calls.values())
      if (asked && !ran && !isBelow) this.result({ id, status: 'error', text: '', code: 'withdrawn' });
      else this.fail(id, 'unknown');
    if (!ending || ending.status === 'answered') return this.finish('stop');

    const { status, reason } = ending;
    const message = plainly(ending);
    // As text too, so that a page that knows nothing of loopfuse is not left silent. Whoever stops a reply knows why.
    if (status !== 'failed' && !isStopped && !this.hadSteps.includes(message)) {
      this.leaveStep();
      this.step = { begun: false, shown: '', past: false };
      this.say(message, { loopfuse: { stop: true } });
    }
    const pool = isPoolStop(ending) || undefined;
    this.send({ type: 'data-stop', id: 'stop', data: { status, reason, message, pool } });
    this.finish(status === 'failed' ? 'error' : 'other', status === 'failed' ? message : undefined);
  }

  private currentStep(): Step {
    if (!this.step || this.step.complete) {
      this.leaveStep();
      const had = this.hadSteps[this.steps++];
      this.step = { begun: had !== undefined, shown: had ?? '', past: this.steps < this.hadSteps.length };
      if (had !== undefined) this.step.thought = null;
    }
    return this.step;
  }

  private text({ attempt, text, added, done }: TurnText): void {
    const step = this.currentStep();
    const whole = done ? text : (step.attempt?.id === attempt ? step.attempt.text : '') + added;
    Object.assign(step, { attempt: { id: attempt, text: whole }, complete: done });
    // A retry that says the same again just goes on where the browser is.
    if (whole.startsWith(step.shown) && !step.past) this.say(whole.slice(step.shown.length));
    else if (done ? whole !== step.shown : !step.shown.startsWith(whole)) return this.restart();
    if (!done) return;
    // Even an empty step is begun, so that the browser's steps can be counted.
    this.begin();
    this.closeText();
  }

  /** Text cannot be taken back, but a resumed stream replaces the whole message. */
  private restart(): void {
    this.closeText();
    this.send({ type: 'data-restart', data: {}, transient: true });
    this.send({ type: 'error', errorText: WORDS.restarted });
    this.over = true;
  }

  private say(delta: string, providerMetadata?: object): void {
    if (delta === '') return;
    const step = this.begin();
    this.closeThought();
    if (!step.textOpen) this.send({ type: 'text-start', id: this.textId, providerMetadata });
    this.send({ type: 'text-delta', id: this.textId, delta });
    Object.assign(step, { textOpen: true, shown: step.shown + delta });
  }

  private result(result: CallResult): void {
    const { id: toolCallId, status, text, code } = result;
    const call = this.show(toolCallId);
    if (!call) return;
    const refused = status === 'error' && code !== undefined && code !== 'recorded';
    if (refused && call.asked && !call.asked.external) {
      if (!this.hadCalls.get(toolCallId)?.approval)
        this.send({ type: 'tool-approval-request', toolCallId, approvalId: call.asked.id });
      this.send({ type: 'tool-output-denied', toolCallId });
      this.send({ type: 'data-outcome', id: toolCallId, data: { outcome: outcomeOf(result) } });
    } else if (status === 'error') this.fail(toolCallId, outcomeOf(result));
    else
      this.send({ type: 'tool-output-available', toolCallId, output: valueOf(text), providerExecuted: true });
    call.state = 'ended';
  }

  private fail(toolCallId: string, outcome: Outcome): void {
    const call = this.show(toolCallId);
    if (!call) return;
    this.send({
      type: 'tool-output-error',
      toolCallId,
      errorText: errorTextOf(outcome),
      providerExecuted: true,
    });
    this.send({ type: 'data-outcome', id: toolCallId, data: { outcome } });
    call.state = 'ended';
  }

  /** Undefined if the call has ended, or is not of this reply. */
  private show(toolCallId: string): Call | undefined {
    const call = this.calls.get(toolCallId);
    if (!call || call.state === 'ended') return undefined;
    if (call.state === 'made' && !this.hadCalls.has(toolCallId)) {
      const { tool: toolName, input } = call;
      this.send({ type: 'tool-input-available', toolCallId, toolName, input, providerExecuted: true });
    }
    call.state = 'shown';
    return call;
  }

  private begin(): Step {
    const step = this.step!;
    if (!step.begun) this.send({ type: 'start-step' });
    step.begun = true;
    return step;
  }

  private closeThought(): void {
    if (!this.step?.thoughtOpen) return;
    this.send({ type: 'reasoning-end', id: this.textId });
    this.step.thoughtOpen = false;
  }

  private closeText(): void {
    this.closeThought();
    if (!this.step?.textOpen) return;
    this.send({ type: 'text-end', id: this.textId });
    this.step.textOpen = false;
  }

  private leaveStep(): void {
    this.closeText();
    if (this.step?.begun) this.send({ type: 'finish-step' });
  }

  private finish(finishReason: Extract<Chunk, { type: 'finish' }>['finishReason'], errorText?: string): void {
    this.leaveStep();
    if (this.spend) {
      const { usd, unconfirmedUsd, limitUsd } = this.spend;
      this.send({ type: 'data-spend', id: 'spend', data: { usd, unconfirmedUsd, limitUsd } });
    }
    this.send({ type: 'finish', finishReason });
    if (errorText) this.send({ type: 'error', errorText });
    this.over = true;
  }

  private send(chunk: Chunk): void {
    if (!this.over) this.out.push(chunk);
  }

  private get textId(): string {
    return `text-${this.steps}`;
  }
}

/** A result is stored as text. A page expects an object to come back as one. */
function valueOf(text: string): unknown {
  try {
    return /^[[{]/.test(text) ? JSON.parse(text) : text;
  } catch {
    return text;
  }
}
