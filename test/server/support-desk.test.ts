// examples/support-desk as a visitor meets it, in Chromium.
import { execFileSync, spawn } from 'node:child_process';
import { readFileSync, renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, scratch, until } from '../support/basics';
import { describeInBrowser, launch } from '../support/chromium';
import { slowTest } from '../support/slow';

const DESK = join(ROOT, 'examples/support-desk');
const PHOTO = join(ROOT, 'docs/timeline.png');
const HTML = '<img id="evil" src="x"><b id="evil">teapot</b>';
const REFUNDED =
  'Your refund of $48 is on its way, and should reach your card within five working days. ' +
  'There is no need to send anything back. I am sorry that it arrived like that.';

const asStaff = (...args) => execFileSync(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...args]);

describeInBrowser('the support desk', () => {
  let desk, browser, refunds, url;
  let output = '';
  const errors = [];
  beforeAll(async () => {
    execFileSync(process.execPath, [join(ROOT, 'scripts/install.js'), DESK]);
    refunds = join(scratch(), 'refunds.jsonl');
    const env = { ...process.env, PORT: '0', REFUNDS_FILE: refunds };
    desk = spawn('npm', ['start'], { cwd: DESK, env, detached: true });
    for (const stream of [desk.stdout, desk.stderr]) stream.on('data', (text) => (output += text));
    browser = await launch();
    url = await until(() => {
      if (desk.exitCode !== null) throw new Error(output);
      return /desk is at (\S+)/.exec(output)?.[1];
    });
  });
  afterEach(() => expect(errors).toEqual([]));
  afterAll(async () => {
    process.kill(-desk.pid, 'SIGKILL');
    await browser.close();
  });

  async function tab(context, address = url) {
    const page = await context.newPage();
    page.setDefaultTimeout(60_000);
    page.on('pageerror', (error) => errors.push(error)).on('dialog', (dialog) => dialog.accept());
    await page.goto(address);
    const button = (name) => page.getByRole('button', { name, exact: true });
    const press = (name) => button(name).last().click();
    const box = page.getByLabel('Message', { exact: true });
    return {
      page,
      box,
      button,
      press,
      say: (text) => box.fill(text).then(() => press('Send')),
      attach: () => page.locator('[type=file]').setInputFiles(PHOTO),
      sees: (text) => page.locator('main, form, header').getByText(text).last().waitFor(),
      lines: () => page.locator('article :is(p, strong)').allTextContents(),
      idle: () => page.locator('[aria-busy=false]').waitFor(),
    };
  }

  /** The conversation and the call of the nth request that staff have had. */
  const request = (nth) =>
    until(() => [...output.matchAll(/npx loopfuse approve (\S+) (\S+)/g)][nth]?.slice(1));

  test('refunds once, through reloads and a killed worker, says what came of each request, and shows HTML as text', async () => {
    const context = await browser.newContext();
    const { page, say, attach, sees, lines, idle, button } = await tab(context);
    await say('<b id="evil">Boo</b>');
    await sees('no line for');
    await attach();
    await sees('timeline.png');
    await say('It arrived broken.');
    await sees('Which order is this about?');
    await say(HTML);
    await sees('Waiting for our staff to approve it.');
    expect(await button('Approve').count()).toBe(0);
    const first = await request(0);

    // The same customer asks for the same refund in a second chat.
    const second = await tab(context);
    async function askFor(item, nth) {
      await second.attach();
      await second.press('Send');
      await second.press(item);
      return request(nth);
    }
    const again = await askFor('Stoneware teapot', 1);
    asStaff('approve', ...first);

    await sees('Your refund of');
    process.kill(Number(/kill -9 (\d+)/.exec(output)[1]), 'SIGKILL');
    await page.reload();
    await sees('Your refund of');
    expect((await lines()).at(-1)).not.toBe(REFUNDED);
    await sees(REFUNDED);
    await idle();
    expect(await lines()).toEqual([
      '<b id="evil">Boo</b>',
      expect.stringContaining('no line for “<b id="evil">Boo</b>”'),
      'It arrived broken.',
      'Thank you for the photo. Let me find your order.',
      'Looked up your orders',
      'Which order is this about?',
      HTML,
      'I can refund that in full.',
      'Refund of $48 for order A-1001',
      'Refunded.',
      REFUNDED,
    ]);
    await page.waitForFunction(() => document.querySelector('article img').naturalWidth > 0);
    expect([await page.locator('#evil').count(), await button('Edit').count()]).toEqual([0, 0]);
    expect(await page.locator('#spend').textContent()).toMatch(/^\$0\.(?!000)\d{3} spent$/);

    asStaff('approve', ...again);
    await second.sees('This request was not paid.');
    asStaff('deny', ...(await askFor('Set of four cups', 2)));
    await second.sees('Declined by our staff.');
    // The shop breaks down in the middle of a payment.
    renameSync(`${refunds}.claims`, `${refunds}.moved`);
    writeFileSync(`${refunds}.claims`, '');
    asStaff('approve', ...(await askFor('Set of four cups', 3)));
    await second.sees('We cannot tell yet whether this was paid.');
    expect(readFileSync(refunds, 'utf8').trim().split('\n').map(JSON.parse)).toMatchObject([
      { order: 'A-1001', usd: 48 },
    ]);

    // Another browser is another customer, even at the same address.
    await (await tab(await browser.newContext(), page.url())).sees('How can we help?');
  });

  slowTest(
    'stops, tries again and edits in two tabs, keeps a refused message, and lists, pages and deletes',
    async () => {
      const context = await browser.newContext();
      const one = await tab(context);
      const two = await tab(context, one.page.url());
      const agree = (expected) =>
        until(async () => {
          const [mine, theirs] = [await one.lines(), await two.lines()];
          return mine.join() === theirs.join() && expected.test(mine.join('|'));
        });

      await one.attach();
      await one.say('Hello');
      await two.sees('Which order is this about?');
      await two.press('Edit');
      await two.say('This is the damage.');
      await agree(/^This is the damage\.\|Thank you for the photo.*about\?$/);
      await one.press('Edit');
      await one.press('Remove');
      await one.say('What is your returns policy?');
      await two.sees('If something arrives');
      await two.press('Stop');
      await one.idle();
      await agree(/^What is your returns policy\?\|If something arrives(?!.*working days)/);
      await one.press('Try again');
      await agree(/^What is your returns policy\?\|If something arrives[^|]*working days\.$/);
      await two.page.close();

      const tooLong = 'word '.repeat(60_000);
      await one.say(tooLong);
      await one.sees('Not sent. The message is too long');
      expect([(await one.box.inputValue()) === tooLong, (await one.lines()).length]).toEqual([true, 2]);

      const id = new URL(one.page.url()).searchParams.get('chat');
      for (let n = 0; n < 15; n++) {
        const messages = [{ id: `m${n}`, role: 'user', parts: [{ type: 'text', text: `Thanks ${n}` }] }];
        await context.request.post(`${url}/api/chat`, { data: { id, messages } });
      }

      // The browser is closed, which ends any cookie that has no date.
      const cookies = (await context.cookies()).filter(({ expires }) => expires > 0);
      await context.close();
      const later = await tab(await browser.newContext({ storageState: { cookies, origins: [] } }));
      const listed = later.page.locator('nav section a');
      await listed.click();
      await later.sees('Thanks 14');
      expect((await later.lines()).length).toBe(30);
      await later.press('Show older messages');
      await later.sees('What is your returns policy?');
      expect([(await later.lines()).length, await later.button('Show older messages').count()]).toEqual([
        32, 0,
      ]);

      const [, customer] = RegExp(`desk:(\\w+):${id}`).exec(asStaff('list', '--json'));
      asStaff('pool', 'set', `desk-${customer}`, '--max-usd', '0.000001', '--per', 'day');
      await later.say('Hello');
      await later.sees('Come back tomorrow');
      await later.sees('Daily limit reached');

      const address = later.page.url();
      await later.page.getByRole('button', { name: /^Delete / }).click();
      await later.sees('How can we help?');
      await later.page.goto(address);
      await later.sees('How can we help?');
      expect(await listed.count()).toBe(0);
    },
  );
});
