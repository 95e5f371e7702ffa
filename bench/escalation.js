// What escalation saves: the same tasks on a cheap model, on a dear one, and on the one and then the other.
// Both models are scripted, so this measures the runner and says nothing of any real model.
const { z } = require('zod');

const CHEAP = { model: 'claude-haiku-5-5', prices: { input: 0.5, output: 2.5 } };
const DEAR = { model: 'claude-opus-5-6', prices: { input: 5, output: 25 } };
const LOOKUPS = 3;

const lookUp = {
  description: 'Gives one record of an account.',
  input: z.object({ account: z.number(), page: z.number() }),
  effect: 'read',
  run: ({ account, page }) => `Account ${account}, page ${page}: ${'an entry; '.repeat(100)}`,
};

/** The cheap model loops on every tenth task, and on another tenth it answers wrongly however often it is told. */
const scriptFor =
  (account) =>
  ({ request, turn }) => {
    const flaw = request.model === CHEAP.model && { 0: 'loops', 5: 'is wrong' }[account % 10];
    const page = flaw === 'loops' ? Math.min(turn, LOOKUPS) : turn;
    if (page <= LOOKUPS) return { calls: [{ name: 'lookUp', input: { account, page } }], outputTokens: 150 };
    return { text: `The balance is ${flaw ? -1 : account}.`, outputTokens: 300 };
  };

async function compare(testAgent, tasks) {
  const rows = {};
  for (const [name, models] of Object.entries({
    cheap: CHEAP,
    dear: DEAR,
    escalating: { ...CHEAP, escalate: DEAR },
  })) {
    const row = (rows[name] = { finished: 0, escalations: 0, usd: 0 });
    for (let account = 0; account < tasks; account++) {
      const done = ({ text }) => text === `The balance is ${account}.` || 'The balance is wrong.';
      const { report, requests } = await testAgent(
        { name: 'accounts', ...models, tools: { lookUp }, done },
        { task: `Find the balance of account ${account}.`, script: scriptFor(account) },
      );
      row.finished += Number(report.status === 'answered');
      row.escalations += report.escalations ?? 0;
      row.usd += requests.reduce((sum, { usd }) => sum + usd, 0);
    }
  }
  return rows;
}

module.exports = { compare };

if (require.main === module)
  void compare(require('../dist/src/testing').testAgent, 100).then((rows) => {
    console.table(rows);
    console.log(
      `Escalation costs ${(rows.escalating.usd / rows.dear.usd).toFixed(2)} of the dear model's bill.`,
    );
  });
