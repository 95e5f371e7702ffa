// `loopfuse ui`, and its pages in Chromium. Set SCREENSHOTS to a folder to keep pictures of what is tested.
import { readFileSync } from 'node:fs';
import { get } from 'node:http';
import { join } from 'node:path';
import { z } from 'zod';
import { describeInBrowser, launch } from '../support/chromium';
import { start } from '../support/cli';
import { call, client, serving, tool, until } from '../support/harness';

let ui, url;
beforeAll(async () => {
  ui = start(['ui', '--by', 'Dana']);
  url = await until(() => /^http\S+(?=\n)/.exec(ui.output.stdout)?.[0]);
});
afterAll(() => (ui.child.kill(), ui.done));

test('ui answers only with its token, and only to its own host names', async () => {
  const { origin } = new URL(url);
  for (const path of ['/', '/x', '/?api=runs', '/?api=watch&id=a', `/?api=file&token=${'x'.repeat(32)}`])
    expect((await fetch(origin + path)).status).toBe(401);
  expect((await fetch(origin, { method: 'POST' })).status).toBe(401);
  const as = (host) =>
    new Promise((resolve) =>
      get(url, { headers: { host } }, (response) => resolve(response.resume().statusCode)),
    );
  expect([await as('localhost:1'), await as('other.test'), await as('127.0.0.1.other.test')]).toEqual([
    200, 403, 403,
  ]);
});

const TASKS = {
  seat: 'Why was I charged $12 in December?',
  'lost-refund': 'Find the refund for bob@example.com.',
  audit: 'Check the orders of every customer.',
  refund: 'I was charged twice for order A-1002. Can I have my money back?',
  address: 'Send my order to the new office.',
};
const ANSWER =
  'That is order **A-1002**, an extra seat:\n\n| Item | Price |\n|---|--:|\n| Seat | $12 |\n\n![logo](http://127.0.0.1:1/logo.png)';

function script({ request: { messages }, turn }) {
  const about = (name) => JSON.stringify(messages[0]).includes(TASKS[name]);
  const search = (email, more) => call('search_orders', { email }, more);
  if (about('lost-refund')) return search('bob@example.com', { text: 'Let me look for that refund.' });
  if (about('audit') && messages.length < 12)
    return search(`customer${turn}@example.com`, { outputTokens: 2000 });
  if (messages.length === 1) return search('ada@example.com', { text: 'I will look up your orders.' });
  if (about('address') && messages.length === 3)
    return call('ask', { question: 'Which office is the new one?' });
  if (about('refund') && messages.length === 3) {
    const input = {
      order: 'A-1002',
      usd: 48,
      reason: 'duplicate',
      note: 'Charged twice on 1 December\u202e.',
    };
    return call('refund', input, {
      text: 'Order **A-1002** was charged twice. I will refund the second charge.',
    });
  }
  return about('audit') ? { text: 'All is well. '.repeat(300), chunkMs: 500 } : ANSWER;
}

describeInBrowser('in a browser', () => {
  const axe = readFileSync(require.resolve('axe-core/axe.min.js'), 'utf8');
  const LOOKS = [
    [{ width: 360, height: 780 }, 'dark'],
    [{ width: 1280, height: 860 }, 'light'],
  ];
  let browser, page;
  const strays = [];
  beforeAll(async () => {
    browser = await launch();
    page = await browser.newPage({ reducedMotion: 'reduce' });
    page.on(
      'request',
      (request) => request.url().startsWith(new URL(url).origin) || strays.push(request.url()),
    );
    page.on('pageerror', (error) => strays.push(error.message));
    await page.addInitScript(axe);
  });
  afterAll(() => browser.close());

  const sees = (text) => page.getByText(text).first().waitFor();
  const press = (name, within = page) => within.getByRole('button', { name, exact: true }).press('Enter');
  const follow = (name) => page.getByRole('link', { name }).first().press('Enter');

  async function check(screen) {
    for (const [viewport, colorScheme] of LOOKS) {
      await page.setViewportSize(viewport);
      await page.emulateMedia({ colorScheme });
      const path =
        process.env.SCREENSHOTS && join(process.env.SCREENSHOTS, `console-${screen}-${viewport.width}.png`);
      if (path) await page.screenshot({ path, fullPage: true });
      const findings = await page.locator('html').evaluate(async (html) => {
        const { violations } = await globalThis.axe.run({ resultTypes: ['violations'] });
        const serious = violations.filter(({ impact }) => impact === 'serious' || impact === 'critical');
        const found = serious.map(({ id, nodes }) => `${id}: ${nodes[0].html}`);
        return html.scrollWidth > html.clientWidth ? [...found, 'wider than the window'] : found;
      });
      expect({ screen, colorScheme, findings }).toEqual({ screen, colorScheme, findings: [] });
    }
  }

  test('a support lead reads, decides and operates, by keyboard, on a phone and at a desk', () => {
    const input = z.object({
      order: z.string(),
      usd: z.number(),
      reason: z.enum(['duplicate', 'damaged']),
      note: z.string(),
    });
    const refund = tool(() => 'Refunded.', { input, approval: true, effect: 'once' });
    const search_orders = tool(({ email }) =>
      email.startsWith('bob') ? 'No such customer.' : `${email}: A-1002, 1 December, $48`,
    );
    const ask = {
      description: 'Asks a colleague.',
      input: z.object({ question: z.string() }),
      external: true,
    };
    return serving({ name: 'helpdesk', script, tools: { search_orders, refund, ask } }, async ({ agent }) => {
      const id = (name) => `ticket-${name}`;
      for (const [at, [name, task]] of Object.entries(TASKS).entries()) {
        const labels = { customer: ['acme', 'zenith', 'orbit'][at % 3] };
        const limits = name === 'audit' ? { usd: 0.1 } : undefined;
        await client.submit(agent, task, {
          id: id(name),
          labels,
          limits,
          pool: { name: 'helpdesk', usd: 5, per: 'day' },
        });
      }
      await until(async () => (await client.list({ agent: 'helpdesk', status: 'stopped' })).length === 2);
      await until(async () => (await client.list({ agent: 'helpdesk', status: 'waiting' })).length === 2);

      await page.goto(url);
      await sees('By customer');
      await check('overview');

      await follow('Runs');
      await page.getByLabel('Agent').fill('helpdesk');
      await press('Filter');
      await sees(TASKS.audit);
      await check('runs');
      await follow('Stopped');
      await page.reload();
      await follow(TASKS['lost-refund']);
      await sees('Stopped because it was going in circles');
      expect(await page.getByRole('link', { name: 'Temporal UI' }).getAttribute('href')).toMatch(
        /workflows\/ticket-lost-refund$/,
      );
      await check('run');

      await page.goBack();
      await follow(TASKS.audit);
      await press('Resume');
      await page.getByLabel('Limit in dollars').fill('2');
      await check('resume');
      await press('Resume this run');
      await page.locator('.draft').getByText('All is').waitFor();
      await press('Cancel');
      await press('Cancel this run');
      await sees('cancelled by Dana');
      expect((await client.show(id('audit'))).spend.limitUsd).toBe(2);

      await page.goto(`${url}&view=inbox&id=${id('refund')}`);
      await sees(TASKS.refund);
      expect(await page.locator('mark').allTextContents()).toEqual(['\\u202e']);
      await check('inbox');
      await press('Edit…');
      await page.getByLabel('usd').fill('24.5');
      await page.getByRole('combobox').selectOption('damaged');
      await page.getByLabel('note').fill('"Half."');
      await check('edit');
      await press('Approve with these arguments');
      await sees('You approved refund');
      await follow(id('refund'));
      await page.getByRole('cell', { name: 'Seat' }).first().waitFor();
      expect(refund.runs.map((run) => run.input)).toEqual([
        { order: 'A-1002', usd: 24.5, reason: 'damaged', note: 'Half.' },
      ]);

      await page.goto(`${url}&view=run&id=${id('address')}`);
      await follow('Review 1 request');
      await page.getByLabel('Your answer').fill('Leeds.');
      await page.route(
        (address) => !address.searchParams.has('api'),
        async (route) => {
          await client.answer(id('address'), undefined, 'York.');
          await route.continue();
        },
      );
      await press('Send the answer');
      await sees('Your decision did not count');
      await sees('Nothing waits for you');
      await check('lost');
      await page.context().setOffline(true);
      await sees('server does not answer');
      expect(strays).toEqual([]);
    });
  });
});
