// An invocation is a run's work from a task, a message or a resume to the ending that follows.
import type { Charge } from '../core/budget/cost';
import { spent } from '../core/budget/ledger';
import { traceparentIn } from '../core/ids';
import { isCarried } from '../core/run/input';
import type { Step } from '../core/run/report';
import { replyOf, stepsIn, type JournalEvent } from '../history/journal/events';
import type { Stretch } from '../history/run/stretches';
import type { Invocation } from './spans';

/** As many as OpenTelemetry keeps on a span by default. */
const MOST_EVENTS = 128;

const isNotable = ({ kind, decision }: Step) => kind === 'run' || decision !== 'continue';

/** What comes between two replies, such as a rollover or the hook of the first, is not the start of the second. */
const isWork = ({ kind }: JournalEvent) => ['agentChecked', 'preparation', 'modelCall'].includes(kind);

/** Sums up an invocation from its stretches, the last first, and keeps none of them. */
export class InvocationReader {
  start: number;
  /** The spans of those who sent its messages or resumed it. */
  readonly callers: string[];
  private since: Stretch['since'];
  private steps: Step[] = [];
  private content: Pick<Invocation, 'asked' | 'answer'> = {};

  constructor(readonly last: Stretch) {
    this.start = last.mark.time;
    this.since = last.since;
    this.callers = [...(last.mark.callers ?? [])];
  }

  async add({ events, since, opens, input }: Stretch): Promise<void> {
    this.since = since;
    this.start = opens === 'execution' ? since.time : (events.find(isWork)?.time ?? this.start);
    const resumer = opens === 'execution' && isCarried(input) && traceparentIn(input);
    if (resumer) this.callers.push(resumer);

    for (const event of events.toReversed()) {
      if (this.steps.length < MOST_EVENTS) this.steps.unshift(...(await stepsIn(event)).filter(isNotable));
      if (event.kind !== 'modelCall') continue;
      const { messages, aside } = await event.input();
      if (aside?.purpose === 'summary') continue;
      this.content.asked = messages;
      this.content.answer ??= (await replyOf(event))?.content;
    }
  }

  async result(): Promise<Invocation> {
    const { mark, state, input, journal } = this.last;
    const [before, after] = [this.since.ledger, mark.ledger];
    const added = (part: keyof Charge) => after.billed[part] - before.billed[part];
    const opening = await journal.opening();
    return {
      kind: 'agent',
      agent: String(input?.agent),
      standing: mark.standing,
      billed: {
        nano: added('nano'),
        input: added('input'),
        cacheRead: added('cacheRead'),
        cacheWrite: added('cacheWrite'),
        output: added('output'),
      },
      unconfirmed: after.unconfirmed.nano - before.unconfirmed.nano,
      run: { spent: spent(after).nano, limit: mark.limit ?? state?.rules.limits.nano, turns: mark.turns },
      steps: this.steps,
      system: opening && 'prompt' in opening ? opening.prompt?.system : undefined,
      ...this.content,
    };
  }
}
