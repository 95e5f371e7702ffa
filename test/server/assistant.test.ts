import { randomUUID } from 'node:crypto';
import { loopfuse, withModel } from '../support/cli';
import { call, rawHistory, resultsIn, scratch } from '../support/harness';
import { bubblewrap } from '../support/programs';

(bubblewrap ? test : test.skip)(
  "the assistant shows neither .env nor its own process's secrets to the model or the history",
  () => {
    // Only the planted variables, and the dummy key.
    const command = `cat .env; cat /proc/$PPID/environ | tr '\\0' '\\n' | grep -E '^(PLANTED|ANTHROPIC)_'; true`;
    const script = [call('read', { file_path: '.env' }), call('bash', { command }), 'Done.'];
    return withModel(script, async (model) => {
      const [id, cwd] = [randomUUID(), scratch({ '.env': 'STRIPE_KEY=planted-1\n' })];
      const env = { HOME: scratch(), PLANTED_TOKEN: 'planted-2' };
      const { code } = await loopfuse(['run', 'Look.', '--id', id, '--allow-shell', '--yes'], {
        model,
        cwd,
        env,
      });
      expect(code).toBe(0);
      const [printed] = resultsIn(model.requests[2]);
      expect(printed).toContain('.env: Permission denied');
      expect(printed).not.toContain('PLANTED');
      expect(JSON.stringify(model.requests) + (await rawHistory(id))).not.toMatch(/planted-\d|dummy-key/);
    });
  },
);

test('where the machine cannot sandbox, --allow-shell is refused with what to install', () =>
  withModel(['Done.'], async (model) => {
    const where = { model, cwd: scratch(), env: { PATH: scratch() } };
    const { code, stderr } = await loopfuse(['run', 'Look.', '--allow-shell'], where);
    expect(code).toBe(2);
    expect(stderr).toMatch(/bubblewrap.*--no-sandbox/s);
    expect(model.requests).toEqual([]);
  }));
