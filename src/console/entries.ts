// Turns a run's timeline into what its page tells.
import { promptTokensOf } from '../core/budget/cost';
import { toUsd } from '../core/budget/money';
import { referenceOf, type Attachment } from '../core/files/attachments';
import { decisionText, type Fact } from '../core/run/facts';
import { isOpen, type Report, type Step } from '../core/run/report';
import { oneLine, sentence } from '../core/text';
import { asWritten } from '../core/transcript/authors';
import { blocksOf, textOf, type Block, type Message } from '../core/transcript/messages';
import { sha256 } from '../history/files/files';
import type { Moment, Timeline, TimelineCall, TimelineReply } from '../history/run/timeline';
import { outcomeOf } from './outcome';
import type { Call, Entry, Part, Tone, Turn } from './shapes';

/** Steps that say no more than the message or the call beside them. */
const SHOWN_OTHERWISE: Fact['code'][] = ['decided', 'message-read', 'steered', 'withdrawn'];

const event = (text: string, tone?: Tone): Entry[] => [{ kind: 'event', text, tone }];

export const isNote = ({ facts }: Message): boolean => facts?.author === 'runner';

export function entriesOf({ report, moments }: Timeline): Entry[] {
  const decisions = new Map<string, string[]>();
  for (const moment of moments) {
    const fact = 'step' in moment ? moment.step.fact : undefined;
    if (fact?.code === 'decided')
      decisions.set(fact.call, [...(decisions.get(fact.call) ?? []), `This call was ${decisionText(fact)}.`]);
  }
  const latest = moments.findLast((moment) => 'reply' in moment);
  const firstSeen = new Map<string, number>();

  function callOf(call: TimelineCall, turn: number, at: number): Call {
    const id = `call-${turn}-${at + 1}`;
    const { name: tool, input, subagent, attempts, sent } = call;
    const last = attempts.at(-1);
    const ranWith = last && JSON.stringify(last.input) !== JSON.stringify(input) ? last.input : undefined;
    const remarks = [...(decisions.get(id) ?? []), ...failuresOf(call)];
    const made = { id, tool, input, ranWith, subagent, remarks };
    const outcome = outcomeOf(call);
    if (!outcome) return { ...made, whyNoResult: whyNoResult(call, id, report) };
    const key = sha256(Buffer.from(JSON.stringify([tool, outcome.text, sent?.attached])));
    const first = firstSeen.get(key) ?? turn;
    firstSeen.set(key, first);
    const sameAs = first < turn && outcome.tone !== 'held' ? first : undefined;
    const { elapsedMs, stack } = last?.outcome ?? {};
    return {
      ...made,
      result: { ...outcome, files: partsOf(sent?.attached ?? []), elapsedMs, stack, sameAs },
    };
  }

  return moments.flatMap((moment: Moment): Entry[] => {
    if ('message' in moment) {
      const said = asWritten(moment.message);
      if (isNote(moment.message)) return event(`loopfuse told the model: ${textOf(said)}`);
      return [{ kind: 'message', parts: partsOf(blocksOf(said)) }];
    }
    if ('reply' in moment) {
      const { reply } = moment;
      const calls = reply.calls.map((call, at) => callOf(call, reply.turn, at));
      return [{ ...turnOf(reply, report, moment === latest), calls }];
    }
    if ('step' in moment) return stepEntries(moment.step);
    if ('resumed' in moment) return event('The run was resumed.');
    const { errorClass, message } = moment.fault;
    const kind = errorClass.replaceAll('_', ' ');
    return event(`A request for turn ${moment.turn} failed (${kind}): ${message}`, 'bad');
  });
}

function turnOf(reply: TimelineReply, report: Report, isLatest: boolean): Omit<Turn, 'calls'> {
  const { turn, purpose, model, charge, elapsedMs, kept, stopReason } = reply;
  // Whether the run went on from a reply shows only in what follows it.
  const mayBeKept = isLatest && ['tool_use', 'end_turn'].includes(stopReason) && report.status !== 'stopped';
  const flaw = stopReason === 'max_tokens' ? 'cut off and discarded' : 'discarded';
  return {
    kind: 'turn',
    turn,
    purpose,
    model,
    parts: partsOf(reply.content),
    bill: charge && {
      usd: toUsd(charge.nano),
      input: promptTokensOf(charge),
      cached: charge.cacheRead,
      output: charge.output,
    },
    elapsedMs,
    cited: purpose !== 'summary' && Boolean(report.diagnosis?.turns.includes(turn)),
    discarded: kept || purpose === 'wrap-up' || mayBeKept ? undefined : flaw,
  };
}

function stepEntries({ kind, decision, fact, message, error_class }: Step): Entry[] {
  if (decision === 'stop') return fact.code === 'answered' ? [] : event(`Ended: ${sentence(message)}`, 'bad');
  if (kind === 'model')
    return decision === 'retry' && !error_class ? event(`Discarded: ${sentence(message)}`) : [];
  const namesSomeone = fact.code !== 'decided' && 'by' in fact && fact.by;
  if (kind === 'tool' || (SHOWN_OTHERWISE.includes(fact.code) && !namesSomeone)) return [];
  return event(`loopfuse: ${sentence(message)}`);
}

const failuresOf = ({ attempts }: TimelineCall) =>
  attempts.slice(0, -1).flatMap(({ outcome }, at) => {
    const what = outcome ? `failed: ${oneLine(outcome.result.text, 300)}` : 'was lost with its worker.';
    return outcome?.crowded ? [] : `Attempt ${at + 1} ${what}`;
  });

function whyNoResult({ attempts }: TimelineCall, name: string, report: Report): string {
  if (report.pendingApprovals?.some(({ id }) => id === name)) return `Waiting for approval, as ${name}`;
  if (report.pendingCalls?.some(({ id }) => id === name)) return `Waiting for an answer, as ${name}`;
  if (isOpen(report)) return 'No result yet';
  return attempts.length > 0 ? 'Begun, but no result was recorded' : 'No result was recorded';
}

const withoutEncrypted = (key: string, value: unknown) => (key.startsWith('encrypted_') ? undefined : value);

function partsOf(blocks: Block[]): Part[] {
  const folded = (title: string, text: string): Part[] => (text ? [{ kind: 'folded', title, text }] : []);
  return blocks.flatMap((block): Part[] => {
    if (block.type === 'text') return [{ kind: 'text', text: block.text }];
    if (block.type === 'thinking') return folded('Thinking', block.thinking);
    // A call is shown with its result.
    if (block.type === 'tool_use' || block.type === 'redacted_thinking') return [];
    if (block.type === 'document' && block.source.type === 'text')
      return folded(`Attached: ${block.title ?? 'a text'}`, block.source.data);
    if (block.type === 'image' || (block.type === 'document' && block.source.type !== 'content'))
      return [fileOf(block)];
    return folded(block.type.replaceAll('_', ' '), JSON.stringify(block, withoutEncrypted, 2));
  });
}

function fileOf(block: Attachment): Part {
  const { source } = block;
  const isImage = block.type === 'image';
  const { name, mediaType, bytes, sha256 } = referenceOf(block) ?? {};
  const file = {
    kind: 'file',
    isImage,
    name: name ?? (isImage ? 'an image' : (block.title ?? 'a PDF')),
  } as const;
  if (source.type === 'url') return { ...file, url: source.url };
  if (source.type !== 'base64') return { ...file, mediaType, bytes, sha256 };
  const data = isImage ? source.data : undefined;
  return { ...file, mediaType: source.media_type, bytes: Buffer.byteLength(source.data, 'base64'), data };
}
