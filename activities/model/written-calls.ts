// Tells a reply that writes a tool call in its text, where nothing runs it, from an answer that quotes one.
// The verdict is stored as the reply's stop reason, so these patterns can change without a new rulebook.
import { anyOf } from '../../src/core/rulebook/version-2';

const NAME = '(?<name>[\\w.:-]{1,128})';
const GAP = '\\s{0,40}';
const key = (names: string) => `["'](?:${names})["']${GAP}:${GAP}`;
const IDS = `(?:${key('type|id')}"[^"\\n]{0,80}"${GAP},${GAP})`;
const OPENS = `[[{][\\s[{]{0,60}(?:${key('tool_?calls?|tool_uses?|function(?:_?call)?')}[\\s[{]{1,60}|${IDS}){0,6}`;
const TOOL = `${key('name|tool|tool_name|function|action|recipient_name')}["']${NAME}["']`;
const ARGUMENTS = key('arguments|parameters|params|args|input|(?:tool|action)_(?:input|args)');

/** How models write a call when it lands in their text. */
const FORMS = {
  /** What a chat template puts before a call. */
  markers: anyOf(
    'gi',
    /(<[\w:|｜]{0,16}(function|tool)_calls>\s{0,40})?<[\w:|｜]{0,16}invoke name=/, // Claude, MiniMax, DeepSeek
    /<(\w{1,16}:)?(tool_?calls?|tool_use|tool_code|function_calls?|start_function_call)[\s>]/, // Qwen, GLM, Gemma
    /<function=|<\|python_tag\|>|\[TOOL_CALLS\]/, // Llama, Mistral
    /<[|｜]tool[_▁]call/, // Kimi, DeepSeek, Granite
    /(<\|\w{1,12}\|>|assistant|commentary| ){0,8}to=(functions|multi_tool_use)\./, // GPT
    /(print\(|call:)?default_api[.:]/, // Gemini
  ),
  /** These could be anything else, so they count only where `name` is a tool's. */
  named: [
    `${OPENS}${TOOL}${GAP},${GAP}${IDS}{0,2}${ARGUMENTS}`,
    `${OPENS}${ARGUMENTS}\\{[^\\n]{0,2000}?\\},${GAP}${TOOL}`,
    `^(?:\\[|print\\(|call:)?${NAME}(?:\\(${GAP}(?:\\w{1,64}=|\\{|\\))|\\{)`,
    `^<${NAME}>${GAP}[<{]`,
    `^\\[(?:tool[ _](?:call|use)|call(?:ing|ed)(?: tool)?):? ${NAME}`,
    `^Action: ${NAME}${GAP}Action Input:`,
  ].map((source) => new RegExp(source, 'gim')),
  /** A code block in one of these languages is a call, and no example. */
  callLanguage: /^(tool|function)_?(code|calls?|use)$/,
  /** Words that say that what follows is shown, that it is about to be done, or that it was found somewhere. */
  shows:
    /\b(examples?(?![./_-]\w)|for instance|like (this|so)|looks? like|would|show you|verbatim|is how|markup|syntax)\b/i,
  intends: /\b(I['’]ll|I will|I need to|going to|let me|let['’]s|calling|running)\b/i,
  cites:
    /\b(contain(s|ed)|says?|said|reads|wrote|written|found|shows|quoted?|format|form|is|was|are|were|as)\b/i,
};

/** Where something that looks like a call begins, and the agent's tool that it names. */
interface Candidate {
  at: number;
  tool?: string;
}

/** How far around a candidate the text is read, and how many of each form are. They bound the work for a long reply. */
const NEAR = 300;
const MOST_CANDIDATES = 100;

const FENCE = /^ {0,8}(?:`{3,}|~{3,})([\w-]*)[ \t]*$/gm;

export function writesCall(reply: string, tools: string[]): boolean {
  if (tools.length === 0) return false;
  const text = reply.replaceAll('\r\n', '\n').trim();
  const fences = [...text.matchAll(FENCE)];
  // Whatever follows the first may be a part of it, so a quotation is judged by how it begins.
  let quotedUpTo = 0;
  for (const candidate of candidatesIn(text, new Set(tools))) {
    if (candidate.at < quotedUpTo) continue;
    if (isMeant(text, fences, candidate)) return true;
    const line = text.lastIndexOf('\n', candidate.at) + 1;
    const end = text.indexOf(
      /^\s*\S{0,2}$/.test(text.slice(line, candidate.at)) ? '\n\n' : '\n',
      candidate.at,
    );
    const closing = fences.findIndex(({ index }) => index > candidate.at);
    quotedUpTo = closing % 2 === 1 ? fences[closing]!.index : end < 0 ? Infinity : end;
  }
  return false;
}

function candidatesIn(text: string, tools: Set<string>): Candidate[] {
  const toolIn = (words = '') =>
    (words.match(/[\w-]+/g) ?? []).find((word, at, all) => tools.has(word) && all[at + 1] !== 'name');
  const marked = [...text.matchAll(FORMS.markers)]
    .slice(0, MOST_CANDIDATES)
    .map(({ index: at }) => ({ at, tool: toolIn(text.slice(at, at + NEAR)) }));
  const plain = FORMS.named.flatMap((form) =>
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

function isMeant(text: string, fences: RegExpExecArray[], { at, tool }: Candidate): boolean {
  const earlier = fences.filter(({ index }) => index < at);
  const fence = earlier.length % 2 === 1 ? earlier.at(-1) : undefined;
  const leadIn = lastSentence(text.slice(0, fence?.index ?? at));
  if (introducesQuotation(leadIn)) return false;

  if (fence) {
    if (FORMS.callLanguage.test(fence[1]!)) return tool !== undefined;
    // Any other code block is there to be read, unless it is the whole reply, or ends one that announces a call.
    const closing = fences[earlier.length];
    const isLast = !closing || closing.index + closing[0].length === text.length;
    const opensBlock = text.slice(fence.index + fence[0].length, at).trim() === '';
    return tool !== undefined && isLast && opensBlock && (fence.index === 0 || FORMS.intends.test(leadIn));
  }

  const before = text.slice(text.lastIndexOf('\n', at) + 1, at);
  const isInCode = before.split('`').length % 2 === 0;
  if (isInCode || /^\s*>|["'“‘]$/.test(before)) return false;
  const isMidSentence = /[\w,] $/.test(before);
  if ((isMidSentence ? /[>}]$/ : /[>}\])]$/).test(text)) return true;
  // A model may go on to make up the result, or break off.
  return tool !== undefined && before.trim() === '' && !FORMS.shows.test(lastSentence(text));
}

const lastSentence = (text: string): string =>
  text
    .trimEnd()
    .slice(-NEAR)
    .split(/\n|(?<=[.!?]) /)
    .at(-1)!;

/** A sentence that has ended introduces nothing. */
const introducesQuotation = (leadIn: string): boolean =>
  !/[.!?]$/.test(leadIn) &&
  (FORMS.shows.test(leadIn) || (FORMS.cites.test(leadIn) && !FORMS.intends.test(leadIn)));
