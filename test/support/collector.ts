import { once } from 'node:events';
import { createServer } from 'node:http';
import { json } from 'node:stream/consumers';

const valueOf = ({ stringValue, intValue, doubleValue, arrayValue }) =>
  stringValue ?? arrayValue?.values.map(valueOf) ?? Number(intValue ?? doubleValue);
const plain = (attributes) => Object.fromEntries(attributes.map(({ key, value }) => [key, valueOf(value)]));

/** An OTLP receiver on loopback. `answer` gives the status of each request, or undefined to leave it hanging. */
export async function startCollector(answer = () => 200) {
  const spans = [];
  const server = createServer(async (request, response) => {
    const { resourceSpans } = await json(request);
    const status = answer();
    if (status === undefined) return;
    for (const { resource, scopeSpans } of status === 200 ? resourceSpans : [])
      for (const span of scopeSpans.flatMap((scope) => scope.spans)) {
        const events = span.events.map(({ name, attributes }) => ({ name, ...plain(attributes) }));
        spans.push({
          ...span,
          events,
          attributes: plain(span.attributes),
          resource: plain(resource.attributes),
        });
      }
    response.writeHead(status, { 'content-type': 'application/json' }).end('{}');
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const env = {
    OTEL_EXPORTER_OTLP_ENDPOINT: `http://127.0.0.1:${server.address().port}`,
    OTEL_EXPORTER_OTLP_PROTOCOL: 'http/json',
  };
  return { spans, env, close: () => server.close().closeAllConnections() };
}

export const named = (spans, start) => spans.filter(({ name }) => name.startsWith(start));

/** One trace, no span twice, no span without its parent, and chat spans that add up to the report. */
export function expectWhole(spans, { spend }, caller) {
  const ids = spans.map(({ spanId }) => spanId);
  expect(new Set(spans.map(({ traceId }) => traceId)).size).toBe(1);
  expect(new Set(ids).size).toBe(spans.length);
  const tops = spans.map(({ parentSpanId }) => parentSpanId).filter((id) => !ids.includes(id));
  expect(caller ? [...new Set(tops)] : tops).toEqual([caller]);
  const own = named(spans, 'invoke_agent').filter(({ attributes }) => !attributes['gen_ai.tool.call.id']);
  for (const some of [named(spans, 'chat'), own]) {
    const total = (key) => some.reduce((sum, { attributes }) => sum + (attributes[key] ?? 0), 0);
    expect(spend).toMatchObject({
      inputTokens: total('gen_ai.usage.input_tokens'),
      outputTokens: total('gen_ai.usage.output_tokens'),
      cacheReadTokens: total('gen_ai.usage.cache_read.input_tokens'),
      cacheWriteTokens: total('gen_ai.usage.cache_write.input_tokens'),
      usd: expect.closeTo(total('loopfuse.cost_usd'), 9),
      unconfirmedUsd: expect.closeTo(total('loopfuse.unconfirmed_usd'), 9),
    });
  }
}
