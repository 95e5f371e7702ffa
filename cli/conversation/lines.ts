// What a person says in `chat`, from a terminal or a pipe.
import { on } from 'node:events';
import { createInterface } from 'node:readline';
import { UsageError } from '../../src/core/errors';
import { flush, outputLost } from '../output/stdout';
import { colors, tell } from '../output/terminal';

/** Lines that come closer together than this were pasted. */
const PASTE_MS = 30;

/** Each message that is typed, until Ctrl-C or Ctrl-D. Between prompts the terminal is free for questions. */
export async function* typedMessages(signal: AbortSignal): AsyncGenerator<string> {
  const history: string[] = [];
  while (!signal.aborted && !outputLost.aborted && !process.stdin.readableEnded) {
    const message = await prompt(history, signal);
    if (message === undefined) return;
    yield message;
  }
}

function prompt(history: string[], signal: AbortSignal): Promise<string | undefined> {
  const { stdin: input, stderr: output } = process;
  const editor = createInterface({ input, output, history, signal, prompt: colors.cyan('> ') });
  const lines: string[] = [];
  let message: string | undefined;
  let timer: NodeJS.Timeout | undefined;
  editor.on('line', (line) => {
    lines.push(line);
    clearTimeout(timer);
    timer = setTimeout(() => {
      // A paste that ends in mid-line is sent with the next Enter.
      if (editor.line !== '') return;
      message = lines.join('\n');
      editor.close();
    }, PASTE_MS);
  });
  editor.prompt();
  return new Promise((resolve) =>
    editor.once('close', () => {
      clearTimeout(timer);
      if (message === undefined) output.write('\n');
      resolve(message);
    }),
  );
}

/** One message a line. */
export async function* pipedMessages(signal: AbortSignal): AsyncGenerator<string> {
  const lines = createInterface({ input: process.stdin, crlfDelay: Infinity });
  for await (const [line] of on(lines, 'line', { signal, close: ['close'] }) as AsyncIterable<[string]>) {
    signal.throwIfAborted();
    if (line.includes('\0'))
      throw new UsageError('The messages on stdin are not UTF-8 text: save them as UTF-8.');
    yield line;
    // Nobody would see the next answer.
    await flush();
    if (outputLost.aborted) return tell('Any later lines were not sent.', colors.yellow);
  }
}
