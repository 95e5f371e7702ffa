import { assistant } from '../../cli/assistant';
import { obeying } from '../support/chat';
import { call, resultsIn, serving } from '../support/in-process';

const { forRun } = assistant({ allowShell: true, yes: true });

test('each run of the assistant has a shell of its own, which lasts from call to call', () => {
  const commands = ['echo "before:$MARK"; export MARK=set', 'echo "after:$MARK"'];
  const script = ({ turn }) => (turn <= 2 ? call('bash', { command: commands[turn - 1] }) : 'Done.');
  return serving({ script, forRun }, async ({ agent, client, model }) => {
    for (const task of ['One.', 'Two.']) await client.run(agent, task);
    const printed = [1, 2, 4, 5].map((n) => /\w+:\w*/.exec(resultsIn(model.requests[n])[0])[0]);
    expect(printed).toEqual(['before:', 'after:set', 'before:', 'after:set']);
  });
});

test('a conversation keeps its shell from message to message, and the shell ends with the run', () => {
  const script = obeying({ command: 'echo "pid:$$"' });
  return serving({ script, forRun }, async ({ agent, client, model, until }) => {
    for (const text of ['use bash', 'use bash again']) await client.send(agent, 'chat', text);
    const [first, second] = [1, 3].map((n) => /pid:(\d+)/.exec(resultsIn(model.requests[n]).at(-1))[1]);
    expect([second, isAlive(first)]).toEqual([first, true]);
    await client.cancel('chat');
    await until(() => !isAlive(first));
  });
});

function isAlive(pid) {
  try {
    return process.kill(Number(pid), 0);
  } catch {
    return false;
  }
}
