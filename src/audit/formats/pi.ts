// pi's sessions: a header, and then entries, which since its version 2 form a tree.
import { toNano } from '../../core/budget/money';
import { costOf } from '../cost';
import { countOf, fieldsOf, stringOf, textOf, type Fields } from '../fields';
import { resultOf, type Recording } from '../recording';
import type { Format } from './format';
import { partsOf, readParts } from './messages';

const ENTRIES =
  /^(session(_info)?|compaction|branch_summary|(model|thinking_level)_change|custom(_message)?|label)$/;
const PEOPLE = ['user', 'bashExecution'];
const AUTOMATIC = ['custom', 'hookMessage', 'branchSummary', 'compactionSummary', 'system'];

export const pi: Format = {
  name: 'pi',
  claims: (entry) => (entry.type === 'message' ? 'message' in entry : ENTRIES.test(String(entry.type))),

  reader(runs) {
    let name: string | undefined;
    return {
      read(entry) {
        if (entry.type === 'session' && runs(name).turns > 0) name = stringOf(entry.id);
        const run = runs(name);
        run.node(entry.id, entry.parentId, () => {
          if (entry.type === 'compaction') run.compaction();
          else if (entry.type === 'message')
            readMessage({ timestamp: entry.timestamp, ...fieldsOf(entry.message) }, run);
        });
      },
    };
  },
};

function readMessage(message: Fields, run: Recording): void {
  const role = String(message.role);
  if (role === 'assistant') readReply(message, run);
  else if (role === 'toolResult')
    run.result(message.toolCallId, resultOf(textOf(message.content), message.isError === true));
  else if (PEOPLE.includes(role)) run.person();
  else if (!AUTOMATIC.includes(role)) throw new Error(`a message with the role "${role}" is not understood`);
}

function readReply({ content, model, usage, stopReason, timestamp }: Fields, run: Recording): void {
  const { input, output, cacheRead, cacheWrite, cost } = fieldsOf(usage);
  const parts = partsOf(content);
  const calls = parts.filter(({ type }) => type === 'toolCall');
  const turn = run.reply();
  turn.cost = costOf(
    model,
    {
      input_tokens: countOf(input),
      output_tokens: countOf(output),
      cache_read_input_tokens: countOf(cacheRead),
      cache_creation_input_tokens: countOf(cacheWrite),
    },
    countOf(toNano(Number(fieldsOf(cost).total))),
  );
  // A reply has no id, but a copy keeps its time.
  if (timestamp) turn.ids.push(JSON.stringify([timestamp, turn.cost?.tokens, calls[0]?.id]));
  // The calls of a reply that broke off were never made.
  if (stopReason !== 'aborted' && stopReason !== 'error')
    for (const call of calls) run.call(call.id, call.name, call.arguments);
  readParts(
    parts.filter(({ type }) => type !== 'toolCall'),
    run,
  );
}
