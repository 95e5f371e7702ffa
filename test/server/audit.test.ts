import { join } from 'node:path';
import { load, score } from '../../bench/guards';
import { scratch } from '../support/basics';
import { loopfuse } from '../support/cli';
import { calls, claudeCode, jsonl, pi } from '../support/transcripts';
import { audit } from '../../dist/src/audit/audit';

test('the command names a broken line, reads the rest and exits 1', async () => {
  const cwd = scratch({ 'a.jsonl': '{"id":\n{"id":"a","messages":[{"role":"user","content":"Go."}]}' });
  expect(await loopfuse(['audit', '--json', 'a.jsonl'], { cwd })).toMatchObject({
    code: 1,
    json: { id: 'a' },
    stderr: expect.stringContaining('a.jsonl:1'),
  });
});

test('the command totals what loops cost in a folder of sessions', async () => {
  const cwd = scratch({ 'a.jsonl': jsonl(claudeCode(calls(6))), 'b.jsonl': jsonl(pi(calls(6))) });
  expect(await loopfuse(['audit', '.'], { cwd })).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('4 turns saved.\nThe turns after a stop cost $0.03 (44,400 tokens).'),
  });
});

(process.env.LOOPFUSE_DATA ? test : test.skip)(
  'on real runs, the default spares the good and saves on the failed',
  async () => {
    const scored = score(await load(join(process.env.LOOPFUSE_DATA, 'traces')), audit);
    expect(scored.stopped).toBeLessThanOrEqual(0.0065);
    expect(scored.harmed).toBeLessThanOrEqual(0.002);
    expect(scored.longStopped).toBeLessThanOrEqual(1);
    expect(scored.warned).toBeLessThanOrEqual(0.03);
    expect(scored.saved).toBeGreaterThanOrEqual(0.1);
    expect(scored.savedInCapped).toBeGreaterThanOrEqual(0.26);
  },
);
