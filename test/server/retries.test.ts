import { client, run, serving } from '../support/harness';

test.concurrent('pings keep a call alive past the idle timeout and three heartbeat timeouts', async () => {
  const { report, requests } = await run({
    script: [{ text: 'At last.', delayMs: 31_000 }],
    timeouts: { idle: '5s' },
  });
  expect([report.text, requests.length]).toEqual(['At last.', 1]);
});

test.concurrent('a stream that breaks on a real socket is retried, and stays charged', () => {
  // The SDK prints the garbled event.
  jest.spyOn(console, 'error').mockImplementation(() => {});
  const broken = new Set();
  const script = ({
    request: {
      messages: [{ content: fault }],
    },
  }) => (broken.has(fault) ? 'Whole.' : (broken.add(fault), { text: 'Partial', fault }));
  return serving({ script, timeouts: { idle: '5s' } }, ({ agent, model }) =>
    Promise.all(
      ['overloaded', 'drop', 'close', 'garbled', 'gateway', 'stall'].map(async (fault) => {
        const report = await client.run(agent, fault);
        const [first, second] = model.requests.filter(({ body }) => body.messages[0].content === fault);
        expect([fault, report]).toMatchObject([fault, { status: 'answered', text: 'Whole.', turns: 1 }]);
        expect(second.body.messages).toEqual(first.body.messages);
        expect(report.spend.unconfirmedUsd).toBeGreaterThan(0.13);
        expect(report.spend.usd).toBeGreaterThan(first.usd + second.usd);
      }),
    ),
  );
});
