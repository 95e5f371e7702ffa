import { randomBytes, randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { msToTs } from '@temporalio/common';
import sharp from 'sharp';
import { temporalStore } from '../../src/client/temporal/store';
import { releaseFiles } from '../../src/history/files/files';
import { chatHandler } from '../../src/http';
import { API, browser } from '../support/browser-chat';
import { loopfuse, project, start, withModel } from '../support/cli';
import { digest, document, filesIn, image, JPEG, MB, pdf, png, text } from '../support/files';
import { call, client, rawHistory, ROOT, sharing, temporal, until } from '../support/harness';

const PHOTO = png({ width: 2280, height: 2280, bytes: 5 * MB });
const CHUNKS = "WorkflowType = 'loopfuseFile'";

async function chunksIn(namespace, query = CHUNKS) {
  const { executions } = await temporal.workflowService.listWorkflowExecutions({ namespace, query });
  return executions.map(({ execution }) => execution.workflowId);
}

test("a tool's files outlast a killed worker, sealed by the codec, and are not listed as runs", () =>
  withModel([call('scan'), { text: 'Looking.', fault: 'stall' }, 'Seen.'], async (model) => {
    const cwd = project({
      'photo.png': PHOTO,
      'report.pdf': pdf(40),
      'a.js': `const { readFileSync } = require('node:fs');
        const run = () => ['photo.png', 'report.pdf'].map((name) => readFileSync(name));
        const scan = { description: 'Scans.', input: require('zod').z.object({}), effect: 'once', run };
        module.exports = { name: 'scanner', model: 'claude-sonnet-5-6', limits: { usd: 5 }, tools: { scan } };`,
    });
    const namespace = `sealed-${randomUUID()}`;
    await temporal.workflowService.registerNamespace({
      namespace,
      workflowExecutionRetentionPeriod: msToTs('1d'),
    });
    const env = {
      TEMPORAL_NAMESPACE: namespace,
      PAYLOAD_KEY: randomBytes(32).toString('hex'),
      LOOPFUSE_DATA_CONVERTER: join(ROOT, 'examples/encryption.ts'),
    };
    const run = () => start(['run', 'Go.', '--agent', 'a.js', '--id', 'job', '--json'], { model, cwd, env });
    const first = run();
    await until(() => model.requests.length === 2).finally(() => (first.child.kill('SIGKILL'), first.done));

    expect((await run().done).json).toMatchObject({ status: 'answered', text: 'Seen.', toolCalls: 1 });
    const files = [PHOTO, pdf(40)].map(digest);
    expect(filesIn(model.requests.at(-1).body.messages)).toEqual(files);
    const [exported, listed] = await Promise.all(
      [
        ['export', 'job'],
        ['list', '--json'],
      ].map((args) => loopfuse(args, { env })),
    );
    expect(filesIn(exported.json.messages)).toEqual(files);
    expect(listed.stdout).toMatch(/"job"/);
    expect(listed.stdout).not.toMatch(/loopfuse-file/);
    expect((await rawHistory('job', namespace)).length).toBeLessThan(100_000);
    const chunks = await Promise.all((await chunksIn(namespace)).map((id) => rawHistory(id, namespace)));
    // Four bytes would turn up in this much ciphertext by chance.
    const isPlain = (chunk) => chunk.includes('%PDF-1.4') || chunk.includes('\0\0\0\rIHDR');
    expect(chunks.map(isPlain)).toEqual(Array(5).fill(false));
  }));

test("a task's files are stored once, from a client or a workflow's input, and released when their run is gone", () =>
  sharing({ script: ['Seen.'] }, async ({ agent, model }) => {
    const id = randomUUID();
    await Promise.all([1, 2].map(() => client.run(agent, [text('Look.'), image(PHOTO)], { id })));
    await temporal.workflow.execute('agentRun', {
      workflowId: `${id}-own`,
      taskQueue: `loopfuse.${agent.name}`,
      args: [{ agent: agent.name, task: [image(JPEG), document(pdf(2))] }],
    });
    expect(model.requests.map(({ body }) => filesIn(body.messages))).toEqual([
      [digest(PHOTO)],
      [JPEG, pdf(2)].map(digest),
    ]);

    const store = temporalStore(temporal);
    const [orphan, kept] = [`orphan#${id}`, `kept#${id}`];
    await Promise.all([store.putChunk(orphan, `${id}-never`, JPEG), store.putChunk(kept, id, JPEG)]);
    await until(async () => (await chunksIn('default')).filter((chunk) => chunk.endsWith(id)).length === 2);
    const statuses = async () => [(await store.describe(orphan)).status, (await store.describe(kept)).status];
    await releaseFiles(store);
    expect(await statuses()).toEqual(['RUNNING', 'RUNNING']);
    await releaseFiles({ ...store, clock: { ...store.clock, now: () => Date.now() + 100 * 86_400_000 } });
    expect(await statuses()).toEqual(['TERMINATED', 'RUNNING']);
    expect(await store.getChunk(`absent#${id}`)).toBeUndefined();
  }));

test("a chat's photo, CSV and thinking show again after a reload", () =>
  sharing({ script: [{ thinking: 'A list.', text: 'Seen.' }] }, async ({ agent, model }) => {
    const id = randomUUID();
    const handler = chatHandler({ client, agent, reasoning: true, authorize: () => ({ id }) });
    const photo = await sharp(png({ width: 3000, height: 30 }))
      .withMetadata({ orientation: 6 })
      .jpeg()
      .toBuffer();
    const file = (data) => ({ type: 'file', mediaType: '', url: `data:;base64,${data.toString('base64')}` });
    const chat = browser(handler);
    await chat.sendMessage({ files: [photo, Buffer.from('\ufeffa,é', 'utf16le')].map(file) });

    const get = (path) => handler(new Request(new URL(path, API)));
    const [asked, reply] = await (await get(`${API}/c1`)).json();
    const [shown, list] = await Promise.all(
      asked.parts.map(async ({ url }) => Buffer.from(await (await get(url)).arrayBuffer())),
    );
    expect(await sharp(shown).metadata()).toMatchObject({ width: 20, height: 2000 });
    expect([filesIn(model.requests[0].body.messages), `${list}`]).toEqual([[digest(shown)], 'a,é']);
    for (const { parts } of [chat.lastMessage, reply])
      expect(parts).toContainEqual(expect.objectContaining({ type: 'reasoning', text: 'A list.' }));
    await client.cancel(id);
  }));
