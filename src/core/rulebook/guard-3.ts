// What version 3 added to the loop guard, and to the reading of replies.
import { anyOf } from './version-2';

/** Names are matched as lower-case words with spaces between. */
export const GUARD_3 = {
  /** The arguments that only explain a call. A model words these anew each time. */
  explanations: {
    always:
      /\b(reasons?|reasoning|rationale|justification|explanation|why|thoughts?|thinking|intent|purpose)( for \w+)?$/,
    /** These can also be what a call writes, so they explain only one that reads or has an `action`. */
    perhaps:
      /\b(desc|description|summary|notes?|comments?|remarks?|title|label|goal|objective|plan|message)$/,
    action: /^(\w+ )?(commands?|cmd|command line|argv|code|script|sql|query|pattern|regex)$/,
    /** The name of a tool that reads. */
    reader: /\b(read|get|list|ls|view|search|grep|glob|find|fetch|look ?up)\b/,
  },
  failures: {
    /** Many tools return a failed command's output as a success. */
    sign: anyOf(
      'im',
      /\b(exit(ed)?|return(ed)?)([ _]?(with|non-zero|exit|code|status)){1,5}\W{1,4}[1-9]/,
      /: (command not found|not found|no such file|permission denied|can(not|'t) (open|access|execute))/,
      /^(can(not|'t) open|(fatal|\w{0,30}error):|traceback \(most recent|fail(ed)?\b)/,
    ),
    /** A bare tally, such as "1 failed", may be of another failure each time. */
    tally:
      /^(\W*\b(\d+|tests?|passed|passing|fail(ed|ing|ures?)?|errors?|skipped|total|of|in|exit|code)\b){1,20}\W*$/i,
    /** The line that says most of a failure. */
    telling: /\b(can(not|'t)|could not|unable|no such|not found|denied|refused)\b|(error|exception|fatal): /i,
    excerptLength: 120,
  },
};

export const SAME_FAILURE = {
  message: (tool: string, count: number, excerpt?: string) =>
    `${tool} failed the same way ${count} times (${excerpt})`,
  advice:
    'What you did in between has not changed that. Find the cause of this error before you go on, or say what blocks you.',
};

const NAME = '(?<name>[\\w.:-]{1,128})';
const GAP = '\\s{0,40}';
const key = (names: string) => `["'](?:${names})["']${GAP}:${GAP}`;
const IDS = `(?:${key('type|id')}"[^"\\n]{0,80}"${GAP},${GAP})`;
const OPENS = `[[{][\\s[{]{0,60}(?:${key('tool_?calls?|tool_uses?|function(?:_?call)?')}[\\s[{]{1,60}|${IDS}){0,6}`;
const TOOL = `${key('name|tool|tool_name|function|action|recipient_name')}["']${NAME}["']`;
const ARGUMENTS = key('arguments|parameters|params|args|input|(?:tool|action)_(?:input|args)');

/** How models write a call when it lands in their text. */
export const WRITTEN_CALLS = {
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
  says: (tool?: string) =>
    `Your last reply wrote a call${tool ? ` of ${tool}` : ''} as text, so it was discarded and nothing ran. ` +
    'Make it as a real tool call. If you only meant to show it, say that it is an example, and put it in a code block.',
};
