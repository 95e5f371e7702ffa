// Codex's rollouts: the items of OpenAI's Responses API, among events for its own display.
import { createHash } from 'node:crypto';
import { isUnique } from '../copies';
import { addCosts } from '../cost';
import { fieldsOf, listOf, shapeOf, stringOf, textOf, unpacked, type Fields } from '../fields';
import { resultOf, unflaggedResult, type Charge, type RecordedResult } from '../recording';
import { CodexUsage } from './codex-usage';
import type { Format, Runs } from './format';

/** The lines that stand between one request and the next. */
const BETWEEN = ['session_meta', 'turn_context', 'compacted'];
const FROM_AN_AGENT = ['inter_agent_communication', 'inter_agent_communication_metadata'];
const BOOKKEEPING = ['world_state', 'retained_context', 'security_risk_score', 'realtime_item'];
const LINES = [
  ...BETWEEN,
  ...FROM_AN_AGENT,
  ...BOOKKEEPING,
  'response_item',
  'event_msg',
  'token_usage_record',
];
/** Items that neither the model nor a person wrote. */
const OTHER_ITEMS = ['ghost_snapshot', 'additional_tools'];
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

const digest = (text: string) => createHash('sha256').update(text).digest('base64').slice(0, 12);

class Rollout {
  private name?: string;
  private usage = new CodexUsage();
  /** Whether the next item from the model goes on with the same reply. */
  private replying = false;
  /** Whether the next request has been made. Some releases record its usage before its items. */
  private asking = true;
  private early: Charge[] = [];
  /** A hash of the latest message to the model. */
  private asked = '';

  constructor(private readonly runs: Runs) {}

  private get run() {
    return this.runs(this.name);
  }

  read(line: Fields): void {
    const [type, payload] = [String(line.type), fieldsOf(line.payload)];
    if (isBareItem(line)) this.readItem(line);
    else if (type === 'response_item') this.readItem(payload);
    else if (payload.type === 'token_count') this.add(this.usage.readTotal(fieldsOf(payload.info)));
    else if (type === 'token_usage_record') this.add(this.usage.readRecord(payload));
    else if (type === 'compacted') this.run.compaction();
    else if (type === 'session_meta') this.readHeader(payload);
    // The first releases opened with the header alone.
    else if ('instructions' in line) this.readHeader(line);
    else if (type === 'turn_context') this.usage.model = payload.model;
    // A new task from another agent is what a person's message is to the first.
    else if (FROM_AN_AGENT.includes(type) && payload.trigger_turn === true) this.run.person();
    if (!BETWEEN.includes(type)) return;
    this.replying = false;
    this.asking = true;
  }

  end(): void {
    this.charge();
  }

  private readHeader(header: Fields): void {
    const id = stringOf(header.id);
    // Files that were joined hold several sessions.
    if (this.run.turns > 0 && id !== this.usage.lineage[0]) {
      this.charge();
      [this.name, this.usage] = [id, new CodexUsage()];
    }
    this.usage.readHeader(header);
  }

  private readItem(item: Fields): void {
    const type = String(item.type);
    if (CALLS.includes(type)) {
      this.reply(item, stringOf(item.call_id));
      this.run.call(item.call_id, item.name ?? type, unpacked(item.arguments) ?? item.input ?? item.action);
    } else if (type.endsWith('_output') && 'call_id' in item) {
      this.run.result(item.call_id, outputOf(item.output ?? item.tools));
      this.replying = false;
    } else if (type === 'agent_message') this.hear(item);
    else if (item.role === 'assistant') this.reply(item, textOf(item.content));
    else if (OTHER_REPLIES.includes(type)) this.reply(item);
    else if (type === 'message') {
      this.replying = false;
      if (item.role !== 'user' || AUTOMATIC.test(textOf(item.content))) return;
      this.run.person();
      this.usage.nextMessage();
      this.hear(item);
    } else if (/^(context_)?compaction/.test(type)) this.run.compaction();
    else if (!OTHER_ITEMS.includes(type)) throw new Error(`an item with ${shapeOf(item)} is not understood`);
  }

  private hear({ content }: Fields): void {
    this.asked = digest(textOf(content));
    this.replying = false;
  }

  private reply({ id }: Fields, said?: string): void {
    const turn = this.replying ? this.run.turn : this.run.reply();
    if (isUnique(id)) turn.ids.push(id);
    // A subagent's copy of a reply keeps only its last words.
    if (said !== undefined) turn.gist = digest(this.asked + said);
    this.replying = true;
    this.asking = false;
    this.charge();
  }

  private add(charge?: Charge): void {
    if (charge) this.early.push(charge);
    if (!this.asking) this.charge();
  }

  private charge(): void {
    for (const charge of this.early.splice(0)) {
      const { turn } = this.run;
      (turn.charges ??= []).push(charge);
      turn.cost = addCosts(turn.cost, charge.cost);
    }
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
