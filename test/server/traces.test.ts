import { randomUUID } from 'node:crypto';
import { call, until } from '../support/basics';
import { loopfuse, project, start, withModel } from '../support/cli';
import { expectWhole, named, startCollector } from '../support/collector';

const files = {
  'agent.mjs': `
    import { z } from 'zod';
    const model = 'claude-sonnet-5-6';
    const look = { description: 'Looks.', input: z.object({}), effect: 'read', run: () => 'seen' };
    const helper = { name: 'helper', model, instructions: 'Help.', tools: { look } };
    export default { name: 'boss', model, subagents: [helper] };`,
  'loaded.cjs': `process.on('exit', () => console.error(Object.keys(require.cache).join('\\n')));`,
};

test.concurrent(
  'a run with a subagent and a kill -9 gives one trace, which agrees with the report',
  async () => {
    const script = [
      call('helper', { task: 'Look.' }),
      call('look'),
      { text: 'Hal', fault: 'stall' },
      'Seen.',
      'Done.',
    ];
    const [collector, again] = [await startCollector(), await startCollector()];
    const [id, traceId, caller] = [`traced-${randomUUID()}`, 'a'.repeat(32), 'b'.repeat(16)];
    const args = ['run', 'Go.', '--agent', 'agent.mjs', '--id', id, '--json'];
    const cwd = project(files);
    try {
      await withModel(script, async (model) => {
        const env = { ...collector.env, OTEL_SERVICE_NAME: 'desk' };
        const first = start(args, { model, cwd, env: { ...env, TRACEPARENT: `00-${traceId}-${caller}-01` } });
        await until(() => model.requests.length === 3).finally(() => first.child.kill('SIGKILL'));
        await first.done;
        const { json: report } = await loopfuse(args, { model, cwd, env });

        const { spans } = collector;
        expect(report.status).toBe('answered');
        expect(report.spend.unconfirmedUsd).toBeGreaterThan(0);
        expectWhole(spans, report, caller);
        expect(spans[0]).toMatchObject({ traceId, resource: { 'service.name': 'desk' } });
        const [helper] = named(spans, 'invoke_agent helper');
        const itsOwn = spans.filter(({ parentSpanId }) => parentSpanId === helper.spanId);
        expect(itsOwn.map(({ name, attributes }) => attributes['error.type'] ?? name.split(' ')[0])).toEqual([
          'chat',
          'execute_tool',
          'worker_lost',
          'chat',
        ]);

        const { json: sent } = await loopfuse(['trace', id, '--json'], { env: { ...env, ...again.env } });
        expect(sent).toEqual({ id, traceId, spans: 8 });
        expect(again.spans).toEqual(spans);
      });
    } finally {
      collector.close();
      again.close();
    }
  },
);

test.concurrent('without the variables, nothing of OpenTelemetry loads but its API', () =>
  withModel(['Done.'], async (model) => {
    const options = { model, cwd: project(files), env: { NODE_OPTIONS: '--require ./loaded.cjs' } };
    const { stdout, stderr } = await loopfuse(['run', 'Hello.', '--agent', 'agent.mjs'], options);
    expect(stdout).toBe('Done.\n');
    expect(new Set(stderr.match(/@opentelemetry\/[\w-]+/g))).toEqual(new Set(['@opentelemetry/api']));
  }),
);
