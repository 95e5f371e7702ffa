// Finds how a conversation stood just before one of its messages, and what it has done since.
import { hasTaken, type Sent } from '../../core/conversation/messages';
import { hasRead, noteOfEffects, placeOf } from '../../core/conversation/replace';
import { attachmentRules } from '../../core/rulebook';
import { destinationOf, isSameModel } from '../../core/model/routes';
import { isCarried, type Execution } from '../../core/run/input';
import type { Rewound, RewindRequest } from '../../core/run/protocol';
import { bookOf, type RunState } from '../../core/run/state';
import { movedTo } from '../../core/tools/effects';
import { asWritten, runnerNote } from '../../core/transcript/authors';
import { sendable } from '../../core/transcript/content';
import { textOf, type Message } from '../../core/transcript/messages';
import { effectsIn } from '../files/fork-record';
import { checkpointIn, type JournalEvent } from '../journal/events';
import { journalsBack } from '../journal/executions';
import type { Journal } from '../journal/journal';
import { everyEffect } from '../run/recover';
import { readRun } from '../run/runs';
import { momentsOf } from '../run/timeline';
import type { Store } from '../store';
import { messagesHeld } from './messages';
import { addresseesOf } from './replies';

/** The newest version of a message, if Temporal still has it. */
export async function findSent(store: Store, last: Execution, id: string): Promise<Sent | undefined> {
  for await (const [journal] of journalsBack(store, last)) {
    const sent = (await messagesHeld(journal, await journal.all())).findLast((each) => placeOf(each) === id);
    if (sent) return sent;
  }
  return undefined;
}

/** It always goes back to the message's first version, so it gives the same however often it is asked. */
export async function rewind(store: Store, run: string, request: RewindRequest): Promise<Rewound> {
  const view = await readRun(store, run, { text: false });
  const state = view.state!;
  const journals = await journalsSince(store, view.journal.execution, request.to);
  const { input } = await journals[0]!.start();
  if (isCarried(input) && hasRead(input.state.conversation, request.to)) {
    const { context, size, reminded } = request.progress;
    const note = runnerNote(bookOf(state).people.replaced.says.notCut);
    return { context, size, reminded, pending: request.pending, notes: [note], effects: {}, isUncut: true };
  }

  const { progress, pending, number, ...answeredBy } = await startOf(journals, request, state);
  const moments = await momentsOf(run, state, journals, request.pending);
  const replies = moments.flatMap((moment) => ('reply' in moment ? moment.reply : []));
  const calls = replies.flatMap(({ turn, calls }) => (turn > progress.turns ? calls : []));
  const made = await effectsIn(store, calls, state);
  const effects = made.length > 0 ? await everyEffect(store, view, journals[0]!.execution) : {};
  return {
    context: progress.context,
    size: progress.size,
    reminded: progress.reminded,
    copy: isSameModel(answeredBy, request) ? undefined : { otherModel: true },
    pending,
    notes: noteOfEffects(bookOf(state), made),
    effects: movedTo(effects, number, request.progress.message!.number),
  };
}

/** From the execution that took the message, oldest first. */
async function journalsSince(store: Store, last: Execution, id: string): Promise<Journal[]> {
  const journals: Journal[] = [];
  for await (const [journal, { input }] of journalsBack(store, last)) {
    journals.unshift(journal);
    if (!isCarried(input) || !hasTaken(input.state.conversation, id)) break;
  }
  return journals;
}

/** The first request that had the message, less that message and what followed it. It may not have been sent yet. */
async function startOf(journals: Journal[], { to, ...now }: RewindRequest, state: RunState) {
  const versions: Sent[] = [];
  const events: JournalEvent[] = [];
  for (const journal of journals) {
    const own = await journal.all();
    versions.push(...(await messagesHeld(journal, own)).filter((each) => placeOf(each) === to));
    events.push(...own);
  }
  const { leftOut } = attachmentRules(bookOf(state)).says;
  const texts = versions.map(({ content }) => textOf(sendable(content)));
  const isVersion = (message: Message) =>
    message.facts?.author === 'person' && texts.includes(textOf(asWritten(message)).replaceAll(leftOut, ''));

  let number: number | undefined;
  for (const event of events) {
    const message = (await checkpointIn(event))?.message;
    if (addresseesOf(message).includes(to)) number ??= message!.number;
    if (number === undefined || event.kind !== 'modelCall') continue;
    const { checkpoint: progress, messages, aside, route } = await event.input();
    // A summary comes before the message that it makes room for.
    const at = aside && message?.number === number ? -1 : messages.findLastIndex(isVersion);
    if (at >= 0) return { progress, pending: messages.slice(0, at), number, ...destinationOf(route) };
  }
  const at = number === undefined ? -1 : now.pending.findLastIndex(isVersion);
  return { ...now, pending: at < 0 ? now.pending : now.pending.slice(0, at), number: number ?? Infinity };
}
