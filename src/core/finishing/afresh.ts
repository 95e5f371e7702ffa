// What a new try sees of the one before: all that people have said, and none of the work that failed.
import { MARK } from '../transcript/authors';
import { blocksOf, textOf, type Message } from '../transcript/messages';

/** The first `keep` messages of the context stay, and `pending` follows them. */
export interface Cut {
  keep: number;
  pending: Message[];
}

/** A context has no facts. But only the runner's words begin with its mark, as anyone else's would be quoted. */
const isPersons = ({ role, content }: Message) =>
  role === 'user' &&
  !blocksOf(content).some(({ type }) => type === 'tool_result') &&
  !textOf(content).startsWith(MARK);

const repeated = (message: Message): Message => ({
  ...message,
  facts: { author: 'person', isRepeated: true },
});

/** The task, and every steer. `told` is the whole run's messages, since a summary has taken some from the context. */
export function cutToTask(messages: Message[], pending: Message[], told: Message[]): Cut {
  const keyOf = ({ content }: Message) => JSON.stringify(content);
  const [task, ...held] = [...messages, ...pending].filter((each, at) => at === 0 || isPersons(each));
  const known = new Set([task!, ...held].map(keyOf));
  const summarised = told.filter((each) => isPersons(each) && !known.has(keyOf(each)));
  const steers = [...summarised, ...held].map(repeated);
  return messages.length > 0
    ? { keep: 1, pending: steers }
    : { keep: 0, pending: [repeated(task!), ...steers] };
}

/** A conversation keeps its earlier talk, up to the last thing that a person said. */
export function cutToMessage(messages: Message[], pending: Message[]): Cut {
  if (pending.some(isPersons)) return { keep: messages.length, pending };
  const last = messages.findLastIndex(isPersons);
  const reply = messages.findIndex(({ role }, at) => at > last && role === 'assistant');
  return { keep: reply < 0 ? messages.length : reply, pending: [] };
}
