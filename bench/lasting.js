// What a conversation keeps, and what its newest page costs, on the real server: `npm run bench:lasting`
const { readFileSync } = require('node:fs');
const { join } = require('node:path');
const { setTimeout: sleep } = require('node:timers/promises');
const fromRoot = require('./scale/from-root');
const { timed, withRig } = require('./scale/rig');
const { AgentClient } = fromRoot('loopfuse');
const { chatHandler } = fromRoot('loopfuse/http');
const { Client, Connection } = fromRoot('@temporalio/client');

// The first three count messages that are sent. A page counts their replies too.
const [KEPT, SHORT, LONG, PAGE, MOST_RATIO] = [400, 100, 1000, 50, 2];

function script({ request: { messages, system } }) {
  const { content } = messages.at(-1);
  const last = JSON.stringify(content);
  if (content[0]?.type === 'tool_result') return `Result: ${JSON.stringify(content[0].content)}`;
  if (last.includes('Pay me')) return { calls: [{ name: 'pay', input: { n: 1 } }] };
  if (last.includes('Break')) return { error: { status: 401 } };
  return `Noted by ${/release \d/.exec(JSON.stringify(system))}.`;
}

function check(what, holds) {
  console.log(`${holds ? 'ok    ' : 'FAILED'} ${what}`);
  if (!holds) process.exitCode = 1;
}

/** A page's messages, and how many history events were read for them. */
async function reader(address) {
  const connection = await Connection.connect({ address });
  const temporal = new Client({ connection });
  let events = 0;
  for (const method of ['getWorkflowExecutionHistory', 'getWorkflowExecutionHistoryReverse']) {
    const read = connection.workflowService[method].bind(connection.workflowService);
    connection.workflowService[method] = async (request) => {
      const page = await read(request);
      events += page.history?.events.length ?? 0;
      return page;
    };
  }
  const client = new AgentClient(temporal);
  const handler = chatHandler({ client, agent: 'desk', authorize: (_, id) => ({ id }) });
  async function get(path) {
    let messages;
    events = 0;
    const ms = await timed(async () => {
      messages = await (await handler(new Request(`http://localhost/chat/${path}`))).json();
    });
    return { messages, events, ms };
  }
  return { temporal, get };
}

async function deleteClosed({ workflow, workflowService }) {
  await sleep(2000);
  const closed = [];
  for await (const { workflowId, runId } of workflow.list({ query: "ExecutionStatus != 'Running'" }))
    closed.push({ workflowId, runId });
  for (const workflowExecution of closed)
    await workflowService.deleteWorkflowExecution({ namespace: 'default', workflowExecution });
  for (const { workflowId, runId } of closed)
    while (
      await workflow
        .getHandle(workflowId, runId)
        .fetchHistory()
        .then(Boolean, () => false)
    )
      await sleep(500);
  return closed.length;
}

/** Sends the messages from one number up to another without waiting for each reply, which is quicker. */
async function sendMany(client, temporal, id, from, to) {
  for (let n = from; n < to; n++)
    await temporal.workflow.getHandle(id).signal('send', { messageId: `m${n}`, content: `Message ${n}.` });
  return client.wait(id);
}

async function kept({ client, child, model, home }, { temporal, get }) {
  const effects = join(home, 'effects');
  let worker, report;
  for (const [at, first] of ['Pay me.', 'Break.', 'Hello.', 'Hello.'].entries()) {
    await worker?.stop();
    worker = await child('desk', `release ${at + 1}`, effects);
    const { status } = await client.send('desk', 'kept', first);
    if (first === 'Break.') check(`a reply ${status}`, status === 'failed');
    report = await sendMany(client, temporal, 'kept', (at * KEPT) / 4 + 1, ((at + 1) * KEPT) / 4);
  }
  const before = await get('kept');
  const deleted = await deleteClosed(temporal);
  check(`${deleted} closed executions deleted`, deleted > 0);
  await worker.stop();
  await child('desk', 'release 4', effects);

  const { messages, ms } = await get('kept');
  const sent = messages.filter(({ role }) => role === 'user').length;
  const isSame = JSON.stringify(messages) === JSON.stringify(before.messages);
  check(`the page shows ${sent} messages and their replies, as before, in ${ms} ms`, sent === KEPT && isSame);
  check(`the last reply is "${report.text}"`, report.text.includes('release 4'));
  const again = await client.send('desk', 'kept', 'Pay me.');
  const bill = model.requests.reduce((sum, { usd }) => sum + usd, 0);
  check(`spend $${again.spend.usd}, bill $${bill.toFixed(9)}`, Math.abs(again.spend.usd - bill) < 1e-6);
  check(`paid once. ${again.text.slice(0, 100)}`, readFileSync(effects, 'utf8') === '1\n');
}

async function paged({ client, child, home }, { temporal, get }) {
  await child('desk', 'release 1', join(home, 'effects'));
  const read = [];
  let n = 1;
  await client.send('desk', 'paged', 'Hello.');
  for (const length of [SHORT, LONG]) {
    // Those of the page are sent one at a time, as a person sends them.
    for (let to; (to = Math.min(n + 100, length - PAGE / 2)) > n; n = to)
      await sendMany(client, temporal, 'paged', n, to);
    for (; n < length; n++) await client.send('desk', 'paged', `Message ${n}.`);
    const [{ messages, events, ms }, all] = [await get(`paged?limit=${PAGE}`), await get('paged')];
    console.log(
      `${n} messages: ${events} events and ${ms} ms for ${messages.length}; ${all.events} events for all`,
    );
    read.push(events);
  }
  check(`ratio ${(read[1] / read[0]).toFixed(2)}`, read[1] <= read[0] * MOST_RATIO);
}

async function main(wanted) {
  for (const measure of [kept, paged].filter(({ name }) => name === (wanted ?? name)))
    await withRig(script, async (rig) => {
      const reading = await reader(rig.address);
      await measure(rig, reading).finally(() => reading.temporal.connection.close());
    });
}

void main(process.argv[2]);
