// Claude Code's sessions: a tree of lines, with one line for each block of a reply.
import { LRUCache } from 'lru-cache';
import { isUnique } from '../copies';
import { costOf } from '../cost';
import { fieldsOf, shapeOf, stringOf, textOf, type Fields } from '../fields';
import type { Recording } from '../recording';
import type { Format } from './format';
import { partsOf, readParts } from './messages';

/** Text that Claude Code itself sends in the user's role. */
const AUTOMATIC = /^\s*(<(system-reminder|task-notification|bash-notification)>|Stop hook feedback:)/;
/** The lines that a session may hold even if nothing was said in it. */
const BOOKKEEPING =
  /^(summary|system|progress|attachment|queue-operation|file-history-.*|.*-(title|mode|name|prompt))$/;

export const claudeCode: Format = {
  name: 'claude-code',
  // Each release adds kinds of bookkeeping. They name their session, or a message of it, and hold none.
  claims: (line) =>
    typeof line.type === 'string' &&
    (line.type === 'user' || line.type === 'assistant'
      ? 'message' in line
      : !line.message &&
        !Array.isArray(line.content) &&
        !/^tool[_-]?(use|call|result)$/i.test(line.type) &&
        ['sessionId', 'uuid', 'leafUuid', 'messageId'].some((id) => id in line)),

  reader(runs) {
    const subagents = new LRUCache<string, string>({ max: 2000 });
    let queued = false;
    let steered = false;
    let anyMessage = false;
    let unknown: string | undefined;

    function subagentOf({ isSidechain, agentId, uuid, parentUuid, parent_tool_use_id }: Fields) {
      // The output of `claude -p` names the call that started a subagent instead.
      if (isSidechain !== true) return stringOf(parent_tool_use_id);
      // Older releases give a subagent no id, so it goes by its first line.
      const name = stringOf(agentId) ?? subagents.get(String(parentUuid)) ?? String(uuid);
      subagents.set(String(uuid), name);
      return `agent-${name}`;
    }

    return {
      read(line) {
        if (line.message) anyMessage = true;
        else if (!BOOKKEEPING.test(String(line.type))) unknown ??= shapeOf(line);
        // What a person types during a turn is queued, and leaves the queue for the next request.
        if (line.type === 'queue-operation') {
          if (line.operation === 'enqueue') queued = !AUTOMATIC.test(textOf(line.content));
          steered ||= queued && line.operation === 'remove';
        }
        if (!line.uuid && !line.message) return;
        const subagent = subagentOf(line);
        const run = runs(subagent);
        run.node(line.uuid, line.parentUuid, () => {
          if (steered && line.type === 'assistant' && !subagent) {
            run.person();
            steered = false;
          }
          readLine(line, run);
        });
      },
      // Without a message, nothing shows that the file is Claude Code's at all.
      end() {
        if (unknown && !anyMessage) throw new Error(`its lines with ${unknown} are not understood`);
      },
    };
  },
};

function readLine(line: Fields, run: Recording): void {
  const message = fieldsOf(line.message);
  const attachment = fieldsOf(line.attachment);
  if (line.subtype === 'compact_boundary') run.compaction();
  else if (attachment.type === 'queued_command' && !AUTOMATIC.test(textOf(attachment.prompt))) run.person();
  else if (line.type === 'assistant') readReply(line, run);
  else if (line.type === 'user') {
    const said = readParts(partsOf(message.content), run).some(({ text }) => !AUTOMATIC.test(String(text)));
    if (line.isCompactSummary) run.compaction();
    else if (said && !line.isMeta) run.person();
  }
}

function readReply(line: Fields, run: Recording): void {
  const { id, model, usage, content } = fieldsOf(line.message);
  // An error that is shown in place of a reply.
  if (model === '<synthetic>') return;
  const turn = run.reply(stringOf(id));
  if (turn.ids.length === 0) turn.ids = [id, line.requestId, line.uuid].filter(isUnique).slice(0, 1);
  // Each line repeats the usage so far.
  const cost = costOf(model, fieldsOf(usage));
  if (cost && cost.tokens >= (turn.cost?.tokens ?? 0)) turn.cost = cost;
  const isNew = (part: Fields) => !part.id || !turn.calls.some((call) => call.id === part.id);
  readParts(partsOf(content).filter(isNew), run);
}
