import { AgentClient } from 'loopfuse';

async function main() {
  const client = await AgentClient.connect();
  const id = await client.submit('billing', 'Why was ada@example.com charged $12?', {
    limits: { usd: 0.25 },
  });
  for await (const step of client.steps(id, { follow: true })) console.log(step.loop_iteration, step.message);

  const report = await client.wait(id);
  console.log(report.status === 'answered' ? report.text : report.message);
  await client.close();
}

void main();
