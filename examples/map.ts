import { AgentClient } from 'loopfuse';

async function main() {
  const client = await AgentClient.connect();
  const emails = ['ada@example.com', 'grace@example.com'];
  const tasks = emails.map((email) => ({ id: email, task: `Why was ${email} charged?` }));
  const { report, items } = await client.map('billing', tasks, { id: 'charges', limits: { usd: 2 } });
  for (const { id, report } of items)
    console.log(id, report.status === 'answered' ? report.text : report.message);
  console.log(report.message);
  await client.close();
}

void main();
