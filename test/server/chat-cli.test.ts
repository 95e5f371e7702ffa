import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { resultsIn, ROOT, until } from '../support/basics';
import { obeying, saidIn } from '../support/chat';
import { loopfuse, project, start, withModel } from '../support/cli';
import { digest, filesIn, pdf, png } from '../support/files';
import programs from '../support/programs';

const AGENT = `
import { appendFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { z } from 'zod';
const input = z.object({ usd: z.number() });
export default {
  name: 'desk',
  model: 'claude-sonnet-5-6',
  vars: z.object({ customer: z.string() }),
  hooks: { onEnd: ({ text }) => sleep(50).then(() => appendFileSync('replies.txt', text + '\\n')) },
  tools: {
    refund: { description: 'Refunds.', input, approval: true, run: ({ usd }, { vars }) => usd + ' to ' + vars.customer },
    ask: { description: 'Asks.', input, external: true },
  },
};`;
const DESK = ['--agent', 'desk.mjs'];
const ADA = ['--vars', '{"customer": "ada"}'];
const script = (cue) =>
  saidIn(cue.request).at(-1) === 'ramble'
    ? { text: 'Once upon a time, a fox '.repeat(20), chunkMs: 200 }
    : obeying({ usd: 50 })(cue);

test('a piped chat gives a report a message, is decided from outside, and reads as one run', () =>
  withModel({ script }, async (model) => {
    const [id, cwd] = [randomUUID(), project({ 'desk.mjs': AGENT })];
    const cli = (...args) => loopfuse(args, { model, cwd });
    writeFileSync(join(cwd, 'photo.png'), png());
    writeFileSync(join(cwd, 'bill.pdf'), pdf(1));
    const input = '\ufeffuse refund\r\n\r\n/attach bill.pdf\r\nuse ask';
    const args = ['chat', ...DESK, ...ADA, '--id', id, '--attach', 'photo.png', '--json'];
    const { output, done } = start(args, { model, cwd, input });

    await until(() => output.stderr.includes(`loopfuse approve ${id} call-1-1`));
    expect((await cli('approve', id, '--input', '{"usd": 40}', '--by', 'lead')).stdout).toContain(
      '"usd": 40',
    );
    await until(() => output.stderr.includes(`loopfuse answer ${id} call-3-1`));
    expect((await cli('answer', id, '{"sold": "out"}', '--error', '--by', 'shop')).code).toBe(0);
    const { code, stdout } = await done;
    const reports = stdout
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
    expect([code, ...reports.map(({ text }) => text)]).toEqual([0, 'Re: use refund', 'Re: use ask']);
    expect(readFileSync(join(cwd, 'replies.txt'), 'utf8')).toBe('Re: use refund\nRe: use ask\n');
    expect(resultsIn(model.requests[1])[0]).toContain('40 to ada');
    expect(resultsIn(model.requests[3]).at(-1)).toMatch(/^error.*\{"sold":"out"\}/s);
    expect(filesIn(model.requests[3].body.messages)).toEqual([png(), pdf(1)].map(digest));

    const [shown, logs, exported] = await Promise.all([
      cli('show', id),
      cli('logs', id, '--follow'),
      cli('export', id, '--case'),
    ]);
    expect(shown.stdout).toContain('a conversation of 2 messages\nAnswered. It is idle');
    expect(logs.stdout).toMatch(/approved by lead.*answered by shop/s);
    expect(exported.json).toMatchObject({
      task: [{ type: 'image' }, { text: 'use refund' }],
      messages: [expect.anything()],
      vars: { customer: 'ada' },
    });

    writeFileSync(join(cwd, 'case.json'), exported.stdout);
    const [cancelled, evaluated] = await Promise.all([
      cli('cancel', id, '--json'),
      cli('eval', 'case.json', ...DESK),
    ]);
    expect([cancelled.json.status, evaluated.code]).toEqual(['cancelled', 0]);
  }));

/** Runs the command in a real terminal, through util-linux's `script`. */
function atTerminal(args, { model, cwd }) {
  const command = [process.execPath, join(ROOT, 'dist/cli/main.js'), ...args].map((word) => `'${word}'`);
  const env = {
    ...process.env,
    ANTHROPIC_BASE_URL: model.url,
    ANTHROPIC_API_KEY: model.apiKey,
    NO_COLOR: '1',
  };
  const child = spawn('script', ['-qec', `exec ${command.join(' ')}`, '/dev/null'], { cwd, env });
  let screen = '';
  child.stdout.setEncoding('utf8').on('data', (text) => (screen += text));
  return {
    async type(prompt, keys) {
      await until(() => screen.includes(prompt));
      screen = '';
      child.stdin.write(keys);
    },
    done: once(child, 'close').then(([code]) => ({ code, screen })),
  };
}

(programs.script ? test : test.skip)(
  'at a terminal, chat asks its questions, and one that is left with Ctrl-D is asked again, and Ctrl-C stops a reply',
  () =>
    withModel({ script }, async (model) => {
      const [id, cwd] = [randomUUID(), project({ 'desk.mjs': AGENT })];
      const first = atTerminal(['chat', ...DESK, ...ADA, '--id', id], { model, cwd });
      await first.type('> ', 'use ask\rpasted with it\r');
      await first.type('Your answer: ', 'Blue.\r');
      await first.type('> ', 'use refund\r');
      await first.type('Run it?', '\x04');
      expect(await first.done).toEqual({
        code: 0,
        screen: expect.stringContaining(`Come back with: loopfuse chat --id ${id} --agent desk.mjs`),
      });

      const second = atTerminal(['chat', ...DESK, '--id', id], { model, cwd });
      await second.type('Run it?', 'y\r');
      await second.type('> ', 'ramble\r');
      await second.type('Once upon', '\x03');
      await second.type('> ', '\x03');
      expect((await second.done).code).toBe(0);
      expect((await loopfuse(['show', id], { model, cwd })).stdout).toContain('stopped by a person');
      expect(saidIn(model.requests[3].body)).toEqual(['use ask\npasted with it', 'use refund']);
      expect([1, 3].map((n) => resultsIn(model.requests[n]).at(-1))).toEqual(['ok\nBlue.', 'ok\n50 to ada']);
    }),
);
