// What people said in a run, as messages that can be sent again one at a time.
import { asWritten } from '../core/transcript/authors';
import type { Content, ContentBlock } from '../core/transcript/content';
import { blocksOf, type Message } from '../core/transcript/messages';
import type { Moment } from '../history/run/timeline';

/** Each group is a message, and those that came before its reply had ended. */
export function messageGroups(moments: Moment[]): Message[][] {
  const groups: Message[][] = [];
  let replyEnded = true;
  /** A compaction repeats the messages that are being answered. */
  let repeats: string[] = [];
  for (const moment of moments) {
    if ('step' in moment) replyEnded ||= moment.step.decision === 'stop';
    if ('reply' in moment && moment.reply.kept && !moment.reply.purpose) {
      replyEnded = moment.reply.stopReason === 'end_turn' && moment.reply.calls.length === 0;
      repeats = [];
    }
    if (!('message' in moment) || moment.message.role !== 'user') continue;
    const { message } = moment;
    if (message.facts?.author === 'runner') {
      if (message.facts.note === 'repeats') repeats = groups.at(-1)?.map(keyOf) ?? [];
      continue;
    }
    if (repeats.includes(keyOf(message))) repeats.splice(repeats.indexOf(keyOf(message)), 1);
    else if (replyEnded) groups.push([message]);
    else groups.at(-1)!.push(message);
    replyEnded = false;
  }
  return groups;
}

const keyOf = ({ content }: Message) => JSON.stringify(content);

export function joined(group: Message[]): Content {
  const contents = group.map(asWritten);
  return contents.every((content) => typeof content === 'string')
    ? contents.join('\n\n')
    : (contents.flatMap(blocksOf) as ContentBlock[]);
}
