import assert from 'node:assert/strict';
import { AgentClient } from 'loopfuse';
import { ScriptedModel } from 'loopfuse/testing';
import { createWorker } from 'loopfuse/worker';
import clock from './clock';

async function main() {
  const model = await ScriptedModel.start({
    script: [{ calls: [{ name: 'local_time', input: { zone: 'Asia/Tokyo' } }] }, 'It is late.'],
  });
  const client = await AgentClient.connect();
  const worker = await createWorker({ agents: clock, anthropic: model.client() });

  const report = await worker.runUntil(() => client.run(clock, 'What time is it in Tokyo?'));
  assert.equal(report.text, 'It is late.');
  assert.equal(report.spend.usd, model.billedUsd);
  await Promise.all([client.close(), model.close()]);
}

void main();
