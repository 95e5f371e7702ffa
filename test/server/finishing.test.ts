import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { ROOT } from '../support/basics';
import { loopfuse, withModel } from '../support/cli';

const script = ({ request }) => `{"amounts":[1,2],"total":${request.model === 'gpt-5.6' ? 3 : 4}}`;

test('a run that fails its check escalates, and then finishes on another maker that a resume names', () =>
  withModel({ script }, async (model) => {
    const [id, agent] = [randomUUID(), ['--agent', join(ROOT, 'examples/finishing.ts')]];
    const { stderr } = await loopfuse(['run', 'Read it.', '--id', id, ...agent], { model });
    expect(stderr).toMatch(
      /Stopped: not_done.*do not add up.*Try 2: claude-opus-5-6 at high effort \(3 turns/s,
    );

    const env = { OPENAI_BASE_URL: `${model.url}/v1`, OPENAI_API_KEY: model.apiKey };
    const { json } = await loopfuse(['resume', id, '--model', 'openai:gpt-5.6', '--json', ...agent], {
      model,
      env,
    });
    expect(json).toMatchObject({
      output: { total: 3 },
      escalations: 2,
      spend: { usd: expect.closeTo(model.billedUsd, 8) },
    });
    expect(json.tries.map(({ turns }) => turns)).toEqual([3, 3, 1]);
    expect(model.requests.at(-1).body.messages.map(({ role }) => role)).not.toContain('assistant');
  }));
