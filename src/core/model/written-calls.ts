// Tells a reply that writes a tool call in its text, where nothing runs it, from an answer that quotes one.
import type { WRITTEN_CALLS } from '../rulebook/guard-3';

type Forms = typeof WRITTEN_CALLS;

/** Where something that looks like a call begins, and the agent's tool that it names. */
interface Candidate {
  at: number;
  tool?: string;
}

/** How far around a candidate the text is read, and how many of each form are. They bound the work for a long reply. */
const NEAR = 300;
const MOST_CANDIDATES = 100;

const FENCE = /^ {0,8}(?:`{3,}|~{3,})([\w-]*)[ \t]*$/gm;

export function writtenCall(forms: Forms, reply: string, tools: string[]): { tool?: string } | undefined {
  if (tools.length === 0) return undefined;
  const text = reply.replaceAll('\r\n', '\n').trim();
  const fences = [...text.matchAll(FENCE)];
  // Whatever follows the first may be a part of it, so a quotation is judged by how it begins.
  let quotedUpTo = 0;
  for (const candidate of candidatesIn(forms, text, new Set(tools))) {
    if (candidate.at < quotedUpTo) continue;
    if (isMeant(forms, text, fences, candidate)) return { tool: candidate.tool };
    const line = text.lastIndexOf('\n', candidate.at) + 1;
    const end = text.indexOf(
      /^\s*\S{0,2}$/.test(text.slice(line, candidate.at)) ? '\n\n' : '\n',
      candidate.at,
    );
    const closing = fences.findIndex(({ index }) => index > candidate.at);
    quotedUpTo = closing % 2 === 1 ? fences[closing]!.index : end < 0 ? Infinity : end;
  }
  return undefined;
}

function candidatesIn({ markers, named }: Forms, text: string, tools: Set<string>): Candidate[] {
  const toolIn = (words = '') =>
    (words.match(/[\w-]+/g) ?? []).find((word, at, all) => tools.has(word) && all[at + 1] !== 'name');
  const marked = [...text.matchAll(markers)]
    .slice(0, MOST_CANDIDATES)
    .map(({ index: at }) => ({ at, tool: toolIn(text.slice(at, at + NEAR)) }));
  const plain = named.flatMap((form) =>
    [...text.matchAll(form)]
      .map(({ index: at, groups }) => ({
        at,
        tool: groups!.name!.split(/[.:]/).find((part) => tools.has(part)),
      }))
      .filter(({ tool }) => tool)
      .slice(0, MOST_CANDIDATES),
  );
  return [...marked, ...plain].sort((one, other) => one.at - other.at);
}

function isMeant(forms: Forms, text: string, fences: RegExpExecArray[], { at, tool }: Candidate): boolean {
  const earlier = fences.filter(({ index }) => index < at);
  const fence = earlier.length % 2 === 1 ? earlier.at(-1) : undefined;
  const leadIn = lastSentence(text.slice(0, fence?.index ?? at));
  if (introducesQuotation(forms, leadIn)) return false;

  if (fence) {
    if (forms.callLanguage.test(fence[1]!)) return tool !== undefined;
    // Any other code block is there to be read, unless it is the whole reply, or ends one that announces a call.
    const closing = fences[earlier.length];
    const isLast = !closing || closing.index + closing[0].length === text.length;
    const opensBlock = text.slice(fence.index + fence[0].length, at).trim() === '';
    return tool !== undefined && isLast && opensBlock && (fence.index === 0 || forms.intends.test(leadIn));
  }

  const before = text.slice(text.lastIndexOf('\n', at) + 1, at);
  const isInCode = before.split('`').length % 2 === 0;
  if (isInCode || /^\s*>|["'“‘]$/.test(before)) return false;
  const isMidSentence = /[\w,] $/.test(before);
  if ((isMidSentence ? /[>}]$/ : /[>}\])]$/).test(text)) return true;
  // A model may go on to make up the result, or break off.
  return tool !== undefined && before.trim() === '' && !forms.shows.test(lastSentence(text));
}

const lastSentence = (text: string): string =>
  text
    .trimEnd()
    .slice(-NEAR)
    .split(/\n|(?<=[.!?]) /)
    .at(-1)!;

/** A sentence that has ended introduces nothing. */
const introducesQuotation = ({ shows, cites, intends }: Forms, leadIn: string): boolean =>
  !/[.!?]$/.test(leadIn) && (shows.test(leadIn) || (cites.test(leadIn) && !intends.test(leadIn)));
