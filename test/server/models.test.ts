import { execFileSync } from 'node:child_process';
import { randomUUID } from 'node:crypto';
import { mkdirSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { ApplicationFailure } from '@temporalio/common';
import { createWorker } from '../../worker';
import { loopfuse, project, withModel } from '../support/cli';
import { address, anAgent, call, client, ROOT, workerDefaults } from '../support/harness';
import { sdkModel } from '../support/sdk-model';

test("the assistant runs and resumes on the user's own @ai-sdk/openai, with no key of Anthropic's", () =>
  withModel([call('read', { file_path: 'note.txt' }), 'A heron.'], async (model) => {
    const [id, cwd] = [randomUUID(), project({ 'note.txt': 'a heron' })];
    // Version 4 is an ES module, and not the one that lies beside loopfuse.
    mkdirSync(join(cwd, 'node_modules/@ai-sdk'));
    const loadsEsm = execFileSync(process.execPath, ['-p', 'process.features.require_module']).includes(
      'true',
    );
    const installed = loadsEsm ? 'ai-sdk-openai-v4' : '@ai-sdk/openai';
    symlinkSync(join(ROOT, 'node_modules', installed), join(cwd, 'node_modules/@ai-sdk/openai'));
    const options = { cwd, env: { OPENAI_BASE_URL: `${model.url}/v1`, OPENAI_API_KEY: model.apiKey } };

    const flags = ['--id', id, '--model', 'openai:gpt-5.6', '--max-turns', '1', '--json'];
    const first = await loopfuse(['run', 'What is noted?', ...flags], options);
    expect(first).toMatchObject({ stdout: expect.stringMatching(/"reason": ?"turns"/) });
    const { json } = await loopfuse(['resume', id, '--max-turns', '5', '--json'], options);
    expect(json).toMatchObject({ text: 'A heron.', spend: { unconfirmedUsd: 0 } });
    expect(json.spend.usd).toBeCloseTo(model.billedUsd, 8);
    expect(JSON.stringify(model.requests[1])).toContain('a heron');
  }));

test("a worker of 0.2.0 cannot take a call to another maker's model, and costs the run no retry and no money", async () => {
  const types = [];
  // As Temporal's worker answers for an activity that it does not have.
  const asOldWorker = ({ info: { activityType } }) => ({
    inbound: {
      execute: (input, next) =>
        activityType.includes('callModel') && types.push(activityType) <= 3
          ? Promise.reject(ApplicationFailure.retryable('It is not registered.', 'NotFoundError'))
          : next(input),
    },
  });
  const agent = anAgent({
    model: sdkModel(['Done.']),
    prices: { input: 1, output: 1 },
    retries: { transient: 0, worker_lost: 0 },
    timeouts: { outage: false },
  });
  const temporal = { ...workerDefaults, interceptors: { activity: [asOldWorker] } };
  const worker = await createWorker({ agents: agent, address, temporal });
  const report = await worker.runUntil(() => client.run(agent, 'Do it.'));
  expect(report).toMatchObject({ text: 'Done.', spend: { usd: 0.00011, unconfirmedUsd: 0 } });
  expect(types).toEqual(Array(4).fill('loopfuse.callModel.sdk'));
  expect((await client.export(report.id, { turn: 1 })).model).toBe('own');
});
