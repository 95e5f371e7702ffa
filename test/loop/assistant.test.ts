import { assistant } from '../../cli/assistant';
import { call, resultsIn, serving } from '../support/in-process';

test('each run of the assistant has a shell of its own, which lasts from call to call', () => {
  const { tools } = assistant({ allowShell: true, yes: true });
  const commands = ['echo "before:$MARK"; export MARK=set', 'echo "after:$MARK"'];
  const script = ({ turn }) => (turn <= 2 ? call('bash', { command: commands[turn - 1] }) : 'Done.');
  return serving({ script, tools }, async ({ agent, client, model }) => {
    for (const task of ['One.', 'Two.']) await client.run(agent, task);
    const printed = [1, 2, 4, 5].map((n) => /\w+:\w*/.exec(resultsIn(model.requests[n])[0])[0]);
    expect(printed).toEqual(['before:', 'after:set', 'before:', 'after:set']);
  });
});
