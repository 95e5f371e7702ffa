// The messages of a conversation, as its journal has them.
import { receiptKey, sentIn, type Sent } from '../../core/conversation/messages';
import { messagesRecovered } from '../../core/conversation/transitions';
import { isOpen, type Ending } from '../../core/run/report';
import { SIGNALS, steerOf } from '../../core/run/signals';
import type { RunState } from '../../core/run/state';
import { checkpointOf, receiptIn, type Journal, type JournalEntry } from '../journal/journal';

/** Those that were sent in these entries, and that the run has not turned away. */
export async function sentAmong(entries: JournalEntry[]): Promise<Sent[]> {
  const receipts = (await Promise.all(entries.map(receiptIn))).flatMap((receipt) => receipt ?? []);
  const passedOver = new Map(receipts.map((receipt) => [receipt.of, receipt]));
  const signals = entries.flatMap((entry) =>
    entry.kind === 'signal' && entry.name === SIGNALS.send ? entry : [],
  );
  const sent = (await Promise.all(signals.map(({ input }) => input()))).map(sentIn);
  return sent.flatMap((each) => {
    if ('problem' in each) return [];
    const receipt = passedOver.get(receiptKey(each));
    // Without a nonce, the receipt for a second sending also names the first, which was taken.
    return receipt && (each.nonce || receipt.refused) ? [] : each;
  });
}

export async function allEntries(journal: Journal): Promise<JournalEntry[]> {
  const entries = [];
  for await (const entry of journal.backwards()) entries.push(entry);
  return entries.reverse();
}

/** Adds what an execution that did not close itself has taken, read and answered to the state that it began with. */
export async function withMessages(journal: Journal, state: RunState): Promise<RunState> {
  const entries = await allEntries(journal);
  const sent = await sentAmong(entries);
  if (!state.conversation && sent.length === 0) return state;
  let ended: Ending | undefined | null;
  let read;
  for (const entry of entries.toReversed()) {
    if (entry.kind !== 'activity') continue;
    if (ended === undefined && (await checkpointOf(entry))) {
      const standing = entry.name === 'recordMilestone' && (await entry.input()).standing;
      // A milestone that only precedes a rollover says nothing of the reply.
      if (!standing) ended = null;
      else if (!isOpen(standing)) ended = standing as Ending;
    }
    const request = entry.name === 'callModel' && (await entry.input());
    if (!request || request.aside?.purpose === 'wrap-up') continue;
    read = request.messagesRead;
    break;
  }
  return messagesRecovered(state, sent, read, await repliedAmong(entries), ended ?? undefined);
}

async function repliedAmong(entries: JournalEntry[]): Promise<string[]> {
  const milestones = await Promise.all(
    entries.flatMap((entry) =>
      entry.kind === 'activity' && entry.name === 'recordMilestone' ? entry.input() : [],
    ),
  );
  return milestones.flatMap(({ standing, messages = [] }) => (isOpen(standing) ? [] : messages));
}

/** What people have said, before this execution or in it, that no model call was sent. */
export async function unreadSteers(journal: Journal, carried: string[]): Promise<string[]> {
  const said: string[] = [];
  let read: number | undefined;
  for await (const entry of journal.backwards()) {
    const steer = entry.kind === 'signal' && entry.name === SIGNALS.steer && steerOf(await entry.input());
    if (steer && 'text' in steer) said.unshift(steer.text);
    if (entry.kind === 'activity' && entry.name === 'callModel') read ??= (await entry.input()).steersRead;
  }
  return [...carried, ...said].slice(read);
}
