import { betaAgentToolset20260401, betaBashTool } from '@anthropic-ai/sdk/tools/agent-toolset/node';
import { z } from 'zod';
import { scratch } from '../support/basics';
import { call, resultsIn, serving, tool } from '../support/in-process';

const workdir = scratch();
const bash = () => betaBashTool({ workdir, env: {} });

/** Each message is the input of one call, and the reply is its result. */
function script({ request }) {
  const { content } = request.messages.at(-1);
  if (content[0]?.type === 'tool_result') return resultsIn({ body: request })[0];
  return call(
    'bash',
    JSON.parse(/\{.*\}/s.exec(typeof content === 'string' ? content : content.at(-1).text)[0]),
  );
}

const withShells = (options, work) =>
  serving({ script, ...options }, (rig) => {
    const say = async (id, command, more) =>
      (await rig.client.send(rig.agent, id, JSON.stringify({ command, ...more }))).text;
    return work({ ...rig, say });
  });

function isAlive(pid) {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}

test.each([
  ['in tools', (shell = bash()) => ({ tools: { bash: shell } })],
  [
    'in a toolset',
    () => ({ tools: Object.fromEntries(betaAgentToolset20260401({ workdir }).map((it) => [it.name, it])) }),
  ],
  ['from forRun, for every run', (shell = bash()) => ({ forRun: () => ({ tools: { bash: { ...shell } } }) })],
  [
    "inside a tool of the user's",
    (shell = bash()) => ({
      tools: {
        bash: tool((input, context) => shell.run(input, context), {
          input: z.object({ command: z.string() }),
        }),
      },
    }),
  ],
])('one bash tool %s gives each run a shell of its own, which ends with the run', (_, options) =>
  withShells(options(), async ({ say, client, until }) => {
    const [pid] = /\d+/.exec(await say('a', 'export MARK=a; cd /; echo $$'));
    expect(await say('b', 'echo "[$MARK] $PWD"; export MARK=b')).toBe(`ok\n[] ${workdir}`);
    expect(await say('a', 'echo "[$MARK] $PWD"')).toBe('ok\n[a] /');
    await client.cancel('a');
    await until(() => !isAlive(pid));
    expect(await say('b', 'echo "[$MARK]"')).toBe('ok\n[b]');
    expect(await say('a', 'echo "[$MARK]"')).toBe('ok\n[]');
  }),
);

test("one run's timeout leaves another's shell alive", () =>
  withShells({ tools: { bash: bash() } }, async ({ say }) => {
    await say('b', 'MARK=b');
    expect(await say('a', 'sleep 60', { timeout_ms: 50 })).toMatch(/shell is gone/);
    expect(await say('b', 'echo $MARK')).toBe('ok\nb');
  }));

test("one run does not wait for another's command", () =>
  withShells(
    { tools: { bash: bash() }, script: ({ request, turn }) => (turn === 1 ? script({ request }) : 'Done.') },
    async ({ client, agent }) => {
      const meet = (own, other) => ({ command: `touch ${own}; until [ -e ${other} ]; do sleep 0.01; done` });
      const reports = await Promise.all(
        [meet('x', 'y'), meet('y', 'x')].map((it) => client.run(agent, JSON.stringify(it))),
      );
      expect(reports.map(({ text }) => text)).toEqual(['Done.', 'Done.']);
    },
  ));

test('a shell outlasts a rollover, and not its worker', () =>
  withShells(
    { tools: { bash: bash() }, context: { rolloverEvents: 50 } },
    async ({ say, world, worker, until }) => {
      const first = await say('a', 'echo $$');
      while (world.executions.length < 3) expect(await say('a', 'echo $$')).toBe(first);
      await worker.close();
      await until(() => !isAlive(/\d+/.exec(first)[0]));
    },
  ));

test('a wrapper that drops the context serves one run at a time, and says what to write', () => {
  const shell = bash();
  return withShells(
    { tools: { bash: { ...shell, run: (input) => shell.run(input) } } },
    async ({ say, client }) => {
      await say('a', 'MARK=a');
      expect(await say('b', 'echo "[$MARK]"')).toMatch(/^error: permission.*bash\.run\(input, context\)/s);
      await client.cancel('a');
      await client.wait('a');
      expect(await say('c', 'echo "[$MARK]"')).toBe('ok\n[]');
    },
  );
});

test("a shell does not show the secrets of its worker's environment", () => {
  process.env.PLANTED_TOKEN = 'planted-value-1';
  const shell = betaBashTool({ workdir, env: { PLANTED_TOKEN: process.env.PLANTED_TOKEN } });
  return withShells({ tools: { bash: shell } }, async ({ say }) => {
    expect(await say('a', 'echo $PLANTED_TOKEN')).toBe('ok\n[redacted]');
  }).finally(() => delete process.env.PLANTED_TOKEN);
});
