// The harness fails any run in which a request is invalid, so each of these also shows that the run goes on.
import { ToolFailure } from '../../src/agent/define';
import { png as realPng } from '../support/files';
import { call, resultsIn, run, tool } from '../support/in-process';

const png = (width, height, bytes) => realPng({ width, height, bytes });
const image = (data, media_type = 'image/png') => [
  { type: 'image', source: { type: 'base64', media_type, data: Buffer.from(data).toString('base64') } },
];
const imagesIn = ({ body }) => JSON.stringify(body).match(/"type":"image"/g)?.length ?? 0;

const circular = { name: 'loop' };
circular.self = circular;
const ownCause = new Error('Its own cause.');
ownCause.cause = ownCause;
const revoked = Proxy.revocable({}, {});
revoked.revoke();
const deep = Array.from({ length: 50_000 }).reduce((inner) => [inner], []);
const fail = () => {
  throw new Error('no');
};

async function check(cases, give) {
  const each = tool(({ n }) => give(cases[n][0]));
  const { report, requests } = await run({
    script: [{ calls: cases.map((_, n) => ({ name: 'each', input: { n } })) }, 'Done.'],
    tools: { each },
  });
  expect(report.status).toBe('answered');
  expect(resultsIn(requests[1])).toEqual(cases.map(([, pattern]) => expect.stringMatching(pattern)));
  return requests[1];
}

test('anything can be returned', () =>
  check(
    [
      [undefined, /^ok\n\(no output\)$/],
      [null, /^ok\nnull$/],
      [' ', /no output/],
      [[], /^ok\n\[\]$/],
      [[{ type: 'text', text: '' }], /no output/],
      [[{ type: 'text', text: 'a row', id: 7 }], /"id":7/],
      [{ big: 10n ** 20n }, /100000000000000000000/],
      [circular, /Circular/],
      [new Map([['k', new Set([1])]]), /\[\["k",\[1\]\]\]/],
      [new RangeError('as a value'), /RangeError: as a value/],
      [Symbol('s'), /no output/],
      [{ toJSON: fail }, /^ok\n\[The tool finished/],
      [deep, /^ok\n\[\[\[/],
      ['half \ud83d', /half \ufffd$/],
      ['😀'.repeat(50_000), /left out/],
      ['\u0000'.repeat(1e6), /left out/],
      [Array(2e6).fill(0), /left out/],
    ],
    (value) => value,
  ));

test('anything can be thrown', () =>
  check(
    [
      [undefined, /^error: unknown\nundefined/],
      ['', /The tool failed/],
      [{ detail: 'plain object' }, /plain object/],
      [circular, /Circular/],
      [ownCause, /Its own cause.\nNext/],
      [revoked.proxy, /could not be read/],
      [new Error('😀'.repeat(3e6)), /left out/],
      [
        new ToolFailure('Odd.', {
          errorClass: 'made-up',
          advice: `\ud83d${'x'.repeat(5e6)}`,
          retryAfterMs: NaN,
        }),
        /^error: unknown\nOdd/,
      ],
    ],
    (value) => Promise.reject(value),
  ));

test('a good image passes, a mislabelled one or a large one is corrected, and any other is an error', async () => {
  const request = await check(
    [
      [image(png(10, 10)), /<image>/],
      [image(png(10, 10), 'image/jpeg'), /<image>/],
      [png(10, 10), /<image>/],
      [[{ type: 'image', mimeType: 'image/png', data: png(10, 10).toString('base64') }], /<image>/],
      [image('<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"/>', 'image/svg+xml'), /not a PNG/],
      [image(''), /not a PNG/],
      [image(png(10, 10, 6e6)), /<image>/],
      [image(png(9000, 10)), /<image>/],
      [png(10, 10).subarray(0, 70), /^error.*damaged/s],
      [Buffer.from('a,b\n1,2'), /^ok\na,b/],
      [[{ type: 'document', source: { type: 'base64', data: 'AAAA' } }], /^error.*not a PNG/s],
      [image(png(10, 10, 4.5e6)), /<image>/],
      [image(png(10, 10, 4.5e6)), /^error.*may take 8 MB/s],
    ],
    (value) => value,
  );
  expect(imagesIn(request)).toBe(7);
});

test("a reply too large to store is charged and explained, and the model's own half emoji is mended", async () => {
  const write = tool();
  const huge = {
    calls: Array(12).fill({ name: 'write', input: { content: 'x'.repeat(400_000) } }),
    outputTokens: 100,
  };
  const { report, model } = await run({
    script: [call('write', { s: '\ud83d' }, { text: '\ud83d' }), huge],
    tools: { write },
  });
  expect(report).toMatchObject({
    reason: 'truncated',
    message: expect.stringContaining('1 MB'),
    spend: { usd: model.billedUsd },
  });
  expect(write.runs).toHaveLength(1);
});
