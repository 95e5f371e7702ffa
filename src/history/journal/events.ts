// What happened in an execution, as every reader sees it. Only this file knows the names under which Temporal stores
// activities and signals. A payload is decoded when it is first asked for, only once, and is upgraded then.
import { isSettings, POOL_SIGNALS, type PoolSettings, type PoolSummary } from '../../core/budget/pool';
import { sentIn, type Receipt, type Sent } from '../../core/conversation/messages';
import { resumptionIn, type Resumption } from '../../core/conversation/resumption';
import { isBill, type Bill } from '../../core/conversation/stop';
import { isAsk, isItemEnd, JOB_SIGNALS, type Ask, type ItemEnd } from '../../core/job/loan';
import { isVerdict, type Verdict } from '../../core/people/decisions';
import type { Memo } from '../../core/run/display';
import type { WorkflowInput } from '../../core/run/input';
import type {
  ActivityName,
  AgentChange,
  Checkpoint,
  InputOf,
  Milestone,
  ModelReply,
  OutputOf,
} from '../../core/run/protocol';
import type { Report, Step } from '../../core/run/report';
import { SIGNALS, steerOf, WORKER_SIGNALS } from '../../core/run/signals';
import { unpack } from '../../core/run/step-log';
import { receiptWithFact, withFact, withFacts } from '../../core/run/upgrade';
import type { ContextRef } from '../../core/transcript/context';
import type { Message } from '../../core/transcript/messages';
import type { Snapshot } from '../../core/workspace/snapshot';
import type { Entry, Lazy, Placed, Result, Scheduled, StartEntry } from './entries';

/** The kind of event for each activity that a reader cares about. Any other is a `chore`. */
const KINDS = {
  freezeAgent: 'agentFrozen',
  copyContext: 'contextCopied',
  rewind: 'rewound',
  prepareMessage: 'agentChecked',
  changeModel: 'agentChecked',
  countTokens: 'preparation',
  callModel: 'modelCall',
  recallAttempt: 'recall',
  collectBatch: 'batchLook',
  releaseBatch: 'batchReleased',
  inspectCall: 'inspection',
  runTool: 'toolCall',
  readEffects: 'effectsHandedBack',
  readFiles: 'filesHandedBack',
  runHook: 'hook',
  recordMilestone: 'milestone',
  dispatchItems: 'itemsDispatched',
  lookUpItems: 'itemsLookedUp',
  recordJob: 'jobEnded',
} as const satisfies Partial<Record<ActivityName, string>>;

interface Work<Kind, Input, Output> extends Placed {
  kind: Kind;
  activityId: string;
  /** When its result was written. */
  endedAt?: number;
  input: Lazy<Input>;
  /** Undefined when the activity is in flight or was lost. */
  output: Lazy<Output | undefined>;
}

type Known = keyof typeof KINDS;

export type Activity =
  | { [Name in Known]: Work<(typeof KINDS)[Name], InputOf<Name>, OutputOf<Name>> }[Known]
  | Work<'chore', unknown, unknown>;

export type ModelCall = Extract<Activity, { kind: 'modelCall' }>;

export type Began = Omit<StartEntry, 'kind' | 'input'> & {
  kind: 'began';
  input: Lazy<WorkflowInput | undefined>;
};

/** Anyone can type a signal into the Temporal UI, so one that cannot be understood reads as undefined. */
type Signal =
  | { kind: 'message'; sent: Lazy<Sent | undefined> }
  | { kind: 'resume'; resumption: Lazy<Resumption | undefined> }
  | { kind: 'stop' }
  | { kind: 'bill'; bill: Lazy<Bill | undefined> }
  | { kind: 'steer'; text: Lazy<string | undefined> }
  /** What it means depends on the calls that were waiting. See `decisionsIn`. */
  | { kind: 'decision'; verdict: Verdict; input: Lazy }
  | { kind: 'itemAsked'; ask: Lazy<Ask | undefined> }
  | { kind: 'itemEnded'; end: Lazy<ItemEnd | undefined> }
  | { kind: 'poolSet'; settings: Lazy<PoolSettings | undefined> }
  | { kind: 'otherSignal' };

type Shown = Pick<Memo, 'status' | 'ignoredSignal'> & { pool: PoolSummary };

/** A worker changed the memo. */
type Written =
  | { kind: 'receipt'; receipt: Lazy<Receipt> }
  | { kind: 'shown'; fields: { [Field in keyof Shown]?: Lazy<Shown[Field]> } };

/** Only an execution that rolled over or failed has one. */
export interface Ended {
  kind: 'ended';
  /** The execution that a rollover began. */
  nextId?: string;
  failure?: { message: string; report: Lazy<Report | undefined> };
}

/** Read forwards, an activity comes twice: when it is scheduled, and in here when it has its result. */
export interface Finished {
  kind: 'finished';
  activity: Activity;
}

export type JournalEvent = Activity | (Placed & (Began | Signal | Written | Ended | Finished));

type Upgrade<T> = (stored: T) => T;

function decoded<T>(read: Lazy, upgrade: Upgrade<T> = (stored) => stored): Lazy<T> {
  let value: Promise<T> | undefined;
  return () => (value ??= read().then((stored) => (stored && upgrade(stored as T)) as T));
}

const upgradedEnd = (end: ItemEnd): ItemEnd => ({ ...end, report: withFact(end.report) });

/** For the payloads that an earlier release stored in another shape. */
const UPGRADES: {
  [Name in ActivityName]?: { input?: Upgrade<InputOf<Name>>; output?: Upgrade<OutputOf<Name>> };
} = {
  callModel: { input: (attempt) => ({ ...attempt, messages: withFacts(attempt.messages, attempt.facts) }) },
  recordMilestone: {
    input: ({ standing, state, ...rest }) => ({
      ...rest,
      standing: withFact(standing),
      ...(state && { state: { ...state, pending: withFacts(state.pending) } }),
    }),
  },
  lookUpItems: { output: (found) => ({ ...found, ended: found.ended.map(upgradedEnd) }) },
  recordJob: { input: (end) => ({ ...end, ending: withFact(end.ending) }) },
};

export const kindOf = (name: string): Activity['kind'] =>
  Object.hasOwn(KINDS, name) ? KINDS[name as Known] : 'chore';

export function activityOf({ name, activityId, input, at, time }: Scheduled, result?: Result): Activity {
  const upgrade = UPGRADES[name as ActivityName] as Record<string, Upgrade<unknown>> | undefined;
  return {
    kind: kindOf(name),
    at,
    time,
    endedAt: result?.time,
    activityId,
    input: decoded(input, upgrade?.input),
    output: decoded(async () => result?.output(activityId), upgrade?.output),
  } as Activity;
}

export function eventOf(entry: Exclude<Entry, Scheduled | Result>): JournalEvent {
  const { at, time } = entry;
  switch (entry.kind) {
    case 'start':
      return { ...entry, kind: 'began', input: decoded<WorkflowInput | undefined>(entry.input) };
    case 'signal':
      return { ...signalOf(entry.name, decoded(entry.input)), at, time };
    case 'memo': {
      const { fields } = entry;
      return fields.receipt
        ? { kind: 'receipt', receipt: decoded(fields.receipt, receiptWithFact), at, time }
        : { kind: 'shown', fields, at, time };
    }
    case 'end': {
      const failure = entry.failure && {
        ...entry.failure,
        report: decoded<Report>(entry.failure.report, withFact),
      };
      return { ...entry, kind: 'ended', failure };
    }
  }
}

function signalOf(name: string, input: Lazy): Signal {
  const checked =
    <T>(is: (given: unknown) => given is T) =>
    async () =>
      [await input()].find(is);
  switch (name) {
    case SIGNALS.send:
      return {
        kind: 'message',
        sent: () =>
          input()
            .then(sentIn)
            .then((sent) => ('problem' in sent ? undefined : sent)),
      };
    case SIGNALS.resume:
      return { kind: 'resume', resumption: () => input().then(resumptionIn) };
    case SIGNALS.stop:
      return { kind: 'stop' };
    case WORKER_SIGNALS.billed:
      return { kind: 'bill', bill: checked(isBill) };
    case SIGNALS.steer:
      return {
        kind: 'steer',
        text: () =>
          input()
            .then(steerOf)
            .then((steer) => ('text' in steer ? steer.text : undefined)),
      };
    case JOB_SIGNALS.ask:
      return { kind: 'itemAsked', ask: checked(isAsk) };
    case JOB_SIGNALS.ended:
      return { kind: 'itemEnded', end: decoded<ItemEnd>(checked(isItemEnd), upgradedEnd) };
    case POOL_SIGNALS.set:
      return { kind: 'poolSet', settings: checked(isSettings) };
    default:
      return isVerdict(name) ? { kind: 'decision', verdict: name, input } : { kind: 'otherSignal' };
  }
}

export const isActivity = (event: JournalEvent): event is Activity => 'activityId' in event;

export const milestoneIn = async (event: JournalEvent): Promise<Milestone | undefined> =>
  event.kind === 'milestone' ? event.input() : undefined;

export const receiptIn = async (event: JournalEvent): Promise<Receipt | undefined> =>
  event.kind === 'receipt' ? event.receipt() : undefined;

export const billIn = async (event: JournalEvent): Promise<Bill | undefined> =>
  event.kind === 'bill' ? event.bill() : undefined;

export const steerIn = async (event: JournalEvent): Promise<string | undefined> =>
  event.kind === 'steer' ? event.text() : undefined;

export const resumeIn = async (event: JournalEvent): Promise<Resumption | undefined> =>
  event.kind === 'resume' ? event.resumption() : undefined;

export async function checkpointIn(event: JournalEvent): Promise<Checkpoint | undefined> {
  const { kind } = event;
  return kind === 'modelCall' || kind === 'toolCall' || kind === 'milestone'
    ? (await event.input()).checkpoint
    : undefined;
}

/** The workspace's files, if this changed them. */
export async function filesIn(event: JournalEvent): Promise<Snapshot | undefined> {
  if (event.kind === 'filesHandedBack') return (await event.output()) ?? undefined;
  return event.kind === 'toolCall' ? (await event.output())?.files : undefined;
}

export const stepsIn = async (event: JournalEvent): Promise<Step[]> =>
  (await checkpointIn(event))?.steps.map(unpack) ?? [];

/** What is new to the model: the messages that it was sent, or that the run ended without sending. */
export async function messagesIn(event: JournalEvent): Promise<Message[]> {
  if (event.kind === 'modelCall') return (await event.input()).messages;
  const milestone = await milestoneIn(event);
  return milestone?.state?.pending ?? milestone?.unsent ?? [];
}

/** The change of agent that this found, and the context that the run had until then. */
export async function changeIn(
  event: JournalEvent,
): Promise<(AgentChange & { from: ContextRef }) | undefined> {
  if (event.kind !== 'agentChecked') return undefined;
  const prepared = await event.output();
  const change = prepared && 'change' in prepared ? prepared.change : undefined;
  return change && { ...change, from: (await event.input()).held!.context };
}

export async function replyOf(call: ModelCall): Promise<ModelReply | undefined> {
  const outcome = await call.output();
  return outcome && 'reply' in outcome ? outcome.reply : undefined;
}

/** All that one of the functions above finds in these events, in their order. */
export async function among<T>(
  events: JournalEvent[],
  find: (event: JournalEvent) => Promise<T | undefined>,
): Promise<T[]> {
  return (await Promise.all(events.map(find))).filter((found) => found !== undefined);
}
