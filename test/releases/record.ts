// npm run record-release: keeps one run of every kind, as histories and as an embedded database, for later releases to open.
import { randomUUID } from 'node:crypto';
import { mkdirSync, mkdtempSync, readdirSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { msToTs } from '@temporalio/common';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { AgentClient } from 'loopfuse';
import { ScriptedModel } from 'loopfuse/testing';
import { createWorker } from 'loopfuse/worker';
import { version } from '../../package.json';
import { connectClient } from '../../src/temporal/connection';
import { ensureServer, stopServer } from '../../src/temporal/embedded-server';
import { sleep, TEST_PRICES, until } from '../support/basics';
import { AGENTS, KINDS } from './kinds';

async function main() {
  // Without `recursive`, so that a release's record is never written over.
  const folder = join(__dirname, version);
  mkdirSync(folder);
  const home = mkdtempSync(join(tmpdir(), 'loopfuse-release-'));
  const { address } = await ensureServer(home);
  const temporal = await connectClient({ address, namespace: 'default' });
  const client = new AgentClient(temporal);
  await temporal.workflowService.updateNamespace({
    namespace: 'default',
    config: { workflowExecutionRetentionTtl: msToTs('36500d') },
  });
  // Until its cache of the namespace is refreshed, the server would still schedule deletion in 30 days.
  await sleep(12_000);

  const played = {};
  const script = ({ request: { messages, tool_choice } }) => {
    const kind = messages[0].content;
    if (tool_choice || String(messages.at(-1).content).includes('Write that summary')) return 'In short.';
    played[kind] = (played[kind] ?? 0) + 1;
    return KINDS[kind]?.[1][played[kind] - 1] ?? 'Done.';
  };
  const model = await ScriptedModel.start({ script, prices: TEST_PRICES });
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const worker = await createWorker({
    agents: AGENTS,
    anthropic: model.client(),
    address,
    temporal: { identity: 'recorder', shutdownGraceTime: 1 },
  });
  const handle = (id) => temporal.workflow.getHandle(id);
  const shows = (id, check) => until(async () => check(await client.show(id)));
  const acts = {
    approved: (id) =>
      shows(id, (report) => report.pendingApprovals)
        .then(() => client.steer(id, 'Be brief.'))
        .then(() => handle(id).query('report'))
        .then(() => client.approve(id)),
    cancelled: (id) => shows(id, ({ turns }) => turns).then(() => client.cancel(id)),
    terminated: (id) => until(() => played[id] === 2).then(() => handle(id).terminate()),
    resumed: (id) => client.wait(id).then(() => client.resume(id, { message: 'Again.' })),
    reset: async (id) => {
      await client.wait(id);
      await temporal.workflowService.resetWorkflowExecution({
        namespace: 'default',
        workflowExecution: { workflowId: id },
        workflowTaskFinishEventId: 4,
        requestId: randomUUID(),
      });
    },
  };

  await client.setPool('team', { usd: 5 });
  await worker.runUntil(async () => {
    for (const [id, [agent]] of Object.entries(KINDS)) {
      await client.submit(agent, id, { id, pool: id === 'pooled' ? 'team' : undefined });
      await acts[id]?.(id);
      await (id.startsWith('in-') ? until(() => played[id] === 2).then(() => sleep(1000)) : client.wait(id));
    }
  });

  const histories = [];
  for await (const { workflowId, history } of temporal.workflow
    .list({ query: "WorkflowType = 'agentRun' OR WorkflowType = 'budgetPool'" })
    .intoHistories()) {
    histories.push({ workflowId, history: JSON.parse(historyToJSON(history)) });
  }
  const exports = await Promise.all(Object.keys(KINDS).map((id) => client.export(id)));
  await Promise.all([temporal.connection.close(), model.close()]);
  await stopServer(home);

  const keep = (name, data) => writeFileSync(join(folder, `${name}.gz`), gzipSync(data, { level: 9 }));
  keep('histories.json', JSON.stringify(histories));
  keep('exports.json', JSON.stringify(exports));
  for (const file of readdirSync(home).filter((name) => /^temporal\.db(-wal)?$/.test(name)))
    keep(file, readFileSync(join(home, file)));
  rmSync(home, { recursive: true });
  console.table(exports.map(({ report: { id, status, reason, turns } }) => ({ id, status, reason, turns })));
  process.exit();
}

void main();
