// Codex's rollouts: the items of OpenAI's Responses API, among events for its own display.
import { addCosts, costOf, type Cost } from '../cost';
import { countOf, fieldsOf, listOf, shapeOf, stringOf, textOf, unpacked, type Fields } from '../fields';
import { resultOf, unflaggedResult, type RecordedResult } from '../recording';
import type { Format, Runs } from './format';

/** The lines that stand between one request and the next. */
const BETWEEN = ['session_meta', 'turn_context', 'compacted'];
const LINES = [...BETWEEN, 'response_item', 'event_msg', 'world_state', 'inter_agent_communication_metadata'];
const CALLS = ['function_call', 'custom_tool_call', 'local_shell_call', 'tool_search_call'];
const OTHER_REPLIES = ['reasoning', 'web_search_call', 'image_generation_call'];
/** Text that Codex itself sends in the user's role. */
const AUTOMATIC = /^\s*(<(environment_context|user_instructions|subagent_notification)>|# AGENTS\.md)/;
/** What stands before a command's output. Its times and ids differ on every call. */
const HEADER = /^(?:Exit code|Chunk ID|Wall time):[^]{0,300}?\nOutput:\n?/;

export const codex: Format = {
  name: 'codex',
  claims: (line) =>
    'payload' in line
      ? LINES.includes(line.type as string)
      : isBareItem(line) || line.record_type === 'state' || ('instructions' in line && 'timestamp' in line),
  reader: (runs) => new Rollout(runs),
};

/** Early releases wrote the items with nothing around them. */
const isBareItem = ({ type, content, call_id }: Fields) =>
  type === 'message'
    ? listOf(content).some((part) => /^(in|out)put_/.test(String(part.type)))
    : call_id !== undefined || OTHER_REPLIES.includes(type as string);

class Rollout {
  private name?: string;
  private model: unknown;
  /** Whether the next item from the model goes on with the same reply. */
  private replying = false;
  /** Whether the next request has been made. Some releases record its usage before its items. */
  private asking = true;
  private early?: Cost;
  private total?: Fields;

  constructor(private readonly runs: Runs) {}

  private get run() {
    return this.runs(this.name);
  }

  read(line: Fields): void {
    const payload = fieldsOf(line.payload);
    if (isBareItem(line)) this.readItem(line);
    else if (line.type === 'response_item') this.readItem(payload);
    else if (payload.type === 'token_count') this.readUsage(fieldsOf(payload.info));
    else if (line.type === 'compacted') this.run.compaction();
    else if (line.type === 'session_meta' && this.run.turns > 0) this.name = stringOf(payload.id);
    else if (line.type === 'turn_context') this.model = payload.model;
    if (!BETWEEN.includes(line.type as string)) return;
    this.replying = false;
    this.asking = true;
  }

  end(): void {
    if (this.run.turns > 0) this.charge();
  }

  private readItem(item: Fields): void {
    const type = String(item.type);
    if (CALLS.includes(type)) {
      this.reply().key ??= stringOf(item.call_id);
      this.run.call(item.call_id, item.name ?? type, unpacked(item.arguments) ?? item.input ?? item.action);
    } else if (type.endsWith('_output') && 'call_id' in item) {
      this.run.result(item.call_id, outputOf(item.output ?? item.tools));
      this.replying = false;
    } else if (item.role === 'assistant' || OTHER_REPLIES.includes(type)) this.reply();
    else if (type === 'message') {
      if (item.role === 'user' && !AUTOMATIC.test(textOf(item.content))) this.run.person();
      this.replying = false;
    } else if (type.startsWith('compaction')) this.run.compaction();
    else if (type !== 'ghost_snapshot') throw new Error(`an item with ${shapeOf(item)} is not understood`);
  }

  private reply() {
    if (!this.replying) this.run.reply();
    this.replying = true;
    this.asking = false;
    this.charge();
    return this.run.turn;
  }

  private charge(): void {
    this.run.turn.cost = addCosts(this.run.turn.cost, this.early);
    this.early = undefined;
  }

  /** The event repeats, so only the growth of its total counts. A resumed session may start the total again. */
  private readUsage(info: Fields): void {
    if (!info.total_token_usage) return;
    const [before, total] = [this.total, fieldsOf(info.total_token_usage)];
    const grown = (field: string) =>
      before && countOf(total.input_tokens) >= countOf(before.input_tokens)
        ? countOf(total[field]) - countOf(before[field])
        : countOf(fieldsOf(info.last_token_usage ?? total)[field]);
    const usage = {
      input_tokens: grown('input_tokens') - grown('cached_input_tokens'),
      cache_read_input_tokens: grown('cached_input_tokens'),
      output_tokens: grown('output_tokens'),
    };
    this.total = total;
    this.early = addCosts(this.early, costOf(this.model, usage));
    if (!this.asking) this.charge();
  }
}

function outputOf(output: unknown): RecordedResult {
  const wrapped = fieldsOf(unpacked(output));
  if (typeof wrapped.output === 'string' && wrapped.metadata)
    return resultOf(wrapped.output, Boolean(fieldsOf(wrapped.metadata).exit_code));
  const text = textOf(output);
  const header = HEADER.exec(text)?.[0];
  if (!header) return unflaggedResult(text);
  return resultOf(text.slice(header.length), /(Exit code:|exited with code) -?[1-9]/.test(header));
}
