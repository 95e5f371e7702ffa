// npm run record-release [-- FOLDER [GROUP...]]: keeps one run of every kind, or of those in the named groups, as
// histories and as an embedded database, for later releases to open. The folder's default name is the version.
import {
  existsSync,
  mkdirSync,
  mkdtempSync,
  readdirSync,
  readFileSync,
  rmSync,
  writeFileSync,
} from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { gzipSync } from 'node:zlib';
import { historyToJSON } from '@temporalio/common/proto-utils';
import { DefaultLogger, Runtime } from '@temporalio/worker';
import { version } from '../../package.json';
import { ensureServer, stopServer } from '../../src/server/embedded-server';
import { sleep } from '../support/basics';
import { GROUPS } from './kinds';
import { startRig } from './rig';

async function play(id, { agent, pool, start, act }, rig) {
  if (pool) await rig.client.setPool(pool.name, { usd: pool.usd });
  await (start ? start(id, rig) : rig.client.submit(agent, id, { id, pool: pool?.name }));
  await act?.(id, rig);
}

async function record(address, groups) {
  const [closed, open] = ['closed', 'open'].map((part) =>
    groups.flatMap((group) => Object.entries(group[part] ?? {})),
  );
  const kinds = [...closed, ...open];
  const agents = groups.flatMap((group) => group.agents);
  const rig = await startRig(address, agents, Object.fromEntries(kinds));
  const ended = (id) =>
    rig
      .handle(id)
      .result()
      .catch(() => undefined);

  await rig.serving('10s', async () => {
    for (const [id, kind] of closed) {
      await play(id, kind, rig);
      if (!kind.endsWithNext) await (kind.unreadable ? ended(id) : rig.client.wait(id));
    }
    await Promise.all(closed.map(([id]) => ended(id)));
  });
  await rig.serving(1, async () => {
    for (const [id, kind] of open) await play(id, kind, rig);
    // A run shows that it waits just before it sets its timer.
    await sleep(1000);
  });

  const histories = [];
  for await (const { workflowId, history } of rig.temporal.workflow
    .list({ query: "WorkflowType IN ('agentRun', 'agentJob', 'budgetPool')" })
    .intoHistories()) {
    histories.push({ workflowId, history: JSON.parse(historyToJSON(history)) });
  }
  const exports = await Promise.all(
    kinds.flatMap(([id, kind]) => (kind.unreadable ? [] : rig.client.export(id))),
  );
  await rig.close();
  return { histories, exports };
}

async function main([name = version, ...chosen]) {
  const folder = join(__dirname, name);
  if (existsSync(folder)) throw new Error(`${name} exists, and a recording is never written over.`);
  const names = Object.keys(GROUPS);
  if (chosen.some((group) => !names.includes(group))) throw new Error(`The groups are ${names.join(', ')}.`);
  const groups = names
    .filter((group) => chosen.length === 0 || chosen.includes(group))
    .map((group) => GROUPS[group]);

  // The stacks of tools' errors are stored, and would name the folders of this machine.
  Error.stackTraceLimit = 0;
  Runtime.install({ logger: new DefaultLogger('ERROR') });
  const home = mkdtempSync(join(tmpdir(), 'loopfuse-release-'));
  try {
    const { address } = await ensureServer(home);
    const { histories, exports } = await record(address, groups).finally(() => stopServer(home));
    mkdirSync(folder);
    const keep = (file, data) => writeFileSync(join(folder, `${file}.gz`), gzipSync(data, { level: 9 }));
    keep('histories.json', JSON.stringify(histories));
    keep('exports.json', JSON.stringify(exports));
    for (const file of readdirSync(home).filter((each) => /^temporal\.db(-wal)?$/.test(each)))
      keep(file, readFileSync(join(home, file)));
    console.table(
      exports.map(({ report: { id, status, reason, turns } }) => ({ id, status, reason, turns })),
    );
  } finally {
    rmSync(home, { recursive: true });
  }
}

main(process.argv.slice(2)).then(
  () => process.exit(),
  (error) => {
    console.error(error);
    process.exit(1);
  },
);
