import { spawn } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { text } from 'node:stream/consumers';
import { ROOT } from '../support/basics';
import { loopfuse, project, start, withModel } from '../support/cli';

const cwd = project({
  'a.js': `module.exports = { name: 'scribe', model: 'claude-sonnet-5-6' };`,
  'one.csv': 'task\nGo.\n',
  'page.html': 'the last page',
});
const LONG = 'word '.repeat(1000);

/** No file may grow past one block, so a write is cut short as it is on a disk that fills up. */
async function onSmallDisk(command, model) {
  const child = spawn(
    'sh',
    ['-c', `ulimit -f 1; exec "$0" "$1" ${command}`, process.execPath, join(ROOT, 'dist/cli/main.js')],
    {
      cwd,
      env: { ...process.env, ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: model.apiKey },
    },
  );
  const [stderr, [code]] = await Promise.all([text(child.stderr), once(child, 'close')]);
  return { code, stderr };
}

function unread(args, model, streams = ['stdout']) {
  const { child, done } = start(args, { model, cwd });
  for (const name of streams) child[name].destroy();
  return done;
}

test('a command whose last write is cut short fails, and says how to get its results again', () =>
  withModel([LONG], async (model) => {
    const id = randomUUID();
    expect(await onSmallDisk(`map scribe one.csv --id ${id} --max-usd 5 --agent a.js > out`, model)).toEqual({
      code: 1,
      stderr: expect.stringMatching(new RegExp(`incomplete.*EFBIG.*loopfuse wait ${id}`, 's')),
    });
    expect((await loopfuse(['wait', id])).stdout).toContain(LONG.trim());

    expect(await onSmallDisk(`show ${id}/1 --html page.html`, model)).toMatchObject({ code: 2 });
    expect(readFileSync(join(cwd, 'page.html'), 'utf8')).toBe('the last page');
    expect(readdirSync(cwd).filter((name) => name.endsWith('.tmp'))).toEqual([]);
  }));

test('a run whose pipes close still finishes, and a list ends quietly', () =>
  withModel(['Done.'], async (model) => {
    const id = randomUUID();
    const run = await unread(['run', 'Go.', '--id', id, '--agent', 'a.js'], model, ['stdout', 'stderr']);
    expect([run.code, (await loopfuse(['show', id, '--json'])).json.status]).toEqual([1, 'answered']);
    expect(await unread(['list', '--json'])).toMatchObject({ code: 141, stderr: '' });
  }));

test("a worker whose log's pipe closes says so, and fails", () =>
  withModel(['Done.'], async (model) => {
    expect(await unread(['worker', '--agent', 'a.js'], model)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(/pipe was closed.*start it again/s),
    });
  }));
