import assert from 'node:assert/strict';
import { randomUUID } from 'node:crypto';
import { AgentClient } from 'loopfuse';
import { ScriptedModel } from 'loopfuse/testing';
import { createWorker } from 'loopfuse/worker';
import clock from './clock';

async function main() {
  const model = await ScriptedModel.start({
    script: [{ calls: [{ name: 'local_time', input: { zone: 'Asia/Tokyo' } }] }, 'It is late.'],
  });
  const client = await AgentClient.connect();
  // Under its real name, this worker would take real runs and answer them from the script.
  const agent = { ...clock, name: `clock-${randomUUID()}` };
  const worker = await createWorker({ agents: agent, anthropic: model.client() });

  const report = await worker.runUntil(() => client.run(agent, 'What time is it in Tokyo?'));
  assert.equal(report.text, 'It is late.');
  assert.equal(report.spend.usd, model.billedUsd);
  await Promise.all([client.close(), model.close()]);
}

void main();
