import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { ROOT } from '../support/basics';
import { loopfuse, withModel } from '../support/cli';

const script = ({ request }) => `{"amounts":[1,2],"total":${request.model === 'claude-sonnet-5-6' ? 3 : 4}}`;

test('a run that fails its check escalates, and then finishes on the model that a resume names', () =>
  withModel({ script }, async (model) => {
    const [id, agent] = [randomUUID(), ['--agent', join(ROOT, 'examples/finishing.ts')]];
    const { stderr } = await loopfuse(['run', 'Read it.', '--id', id, ...agent], { model });
    expect(stderr).toMatch(
      /Stopped: not_done.*do not add up.*Try 2: claude-opus-5-6 at high effort \(3 turns/s,
    );

    const { json } = await loopfuse(['resume', id, '--model', 'claude-sonnet-5-6', '--json', ...agent], {
      model,
    });
    expect(json).toMatchObject({ output: { total: 3 }, escalations: 2, spend: { usd: model.billedUsd } });
    expect(json.tries.map(({ turns }) => turns)).toEqual([3, 3, 1]);
    expect(model.requests.at(-1).body.messages.map(({ role }) => role)).toEqual(['user', 'user']);
  }));
