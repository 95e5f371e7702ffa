// examples/support-desk as a visitor meets it, in Chromium.
import { execFileSync, spawn } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { ROOT, scratch, until } from '../support/basics';
import { describeInBrowser, launch } from '../support/chromium';

const DESK = join(ROOT, 'examples/support-desk');
const HTML = '<img id="evil" src="x"><b id="evil">teapot</b>';
const REFUNDED =
  'Your refund of $48 is on its way, and should reach your card within five working days. ' +
  'There is no need to send anything back. I am sorry that it arrived like that.';

describeInBrowser('the support desk', () => {
  let desk, browser, refunds;
  let output = '';
  beforeAll(async () => {
    execFileSync(process.execPath, [join(ROOT, 'scripts/install.js'), DESK]);
    refunds = join(scratch(), 'refunds.jsonl');
    const env = { ...process.env, PORT: '0', REFUNDS_FILE: refunds };
    desk = spawn('npm', ['start'], { cwd: DESK, env, detached: true });
    for (const stream of [desk.stdout, desk.stderr]) stream.on('data', (text) => (output += text));
    browser = await launch();
  });
  afterAll(async () => {
    process.kill(-desk.pid, 'SIGKILL');
    await browser.close();
  });

  test('refunds once, from two chats, through reloads and a killed worker, and shows HTML as text', async () => {
    const url = await until(() => {
      if (desk.exitCode !== null) throw new Error(output);
      return /desk is at (\S+)/.exec(output)?.[1];
    });
    const page = await (await browser.newContext()).newPage();
    page.setDefaultTimeout(60_000);
    const errors = [];
    page.on('pageerror', (error) => errors.push(error));
    const press = (name) => page.getByRole('button', { name, exact: true }).click();
    const sees = (text) => page.getByText(text).waitFor();
    const say = (text) =>
      page
        .getByLabel('Message')
        .fill(text)
        .then(() => press('Send'));
    const lines = () => page.locator('article :is(p, strong)').allTextContents();
    const idle = () => page.locator('[aria-busy=false]').waitFor();

    await page.goto(url);
    await say('<b id="evil">Boo</b>');
    await sees('no line for');
    await page.getByLabel('Photo').setInputFiles(join(ROOT, 'docs/timeline.png'));
    await sees('timeline.png');
    await say('It arrived broken.');
    await sees('Which order is this about?');
    await say(HTML);
    await sees('waiting for someone to approve');
    expect(await page.getByRole('button', { name: 'Approve' }).count()).toBe(0);

    // The same customer asks for the same refund in a second chat.
    const second = await page.context().newPage();
    await second.goto(url);
    await second.getByLabel('Photo').setInputFiles(join(ROOT, 'docs/timeline.png'));
    await second.getByRole('button', { name: 'Send' }).click();
    await second.getByRole('button', { name: 'Stoneware teapot' }).click();
    const requests = await until(() => {
      const found = [...output.matchAll(/npx loopfuse (approve \S+ \S+)/g)];
      return found.length === 2 && found.map(([, command]) => command.split(' '));
    });
    const asStaff = (args) => execFileSync(process.execPath, [join(ROOT, 'dist/cli/main.js'), ...args]);
    asStaff(requests[0]);

    await sees('Your refund of');
    process.kill(Number(/kill -9 (\d+)/.exec(output)[1]), 'SIGKILL');
    await page.reload();
    await sees('Your refund of');
    expect((await lines()).at(-1)).not.toBe(REFUNDED);
    await sees(REFUNDED);
    await idle();
    asStaff(requests[1]);
    await second.getByText('I have not refunded it.').waitFor();

    const story = [
      '<b id="evil">Boo</b>',
      expect.stringContaining('no line for “<b id="evil">Boo</b>”'),
      'Photo attached',
      'It arrived broken.',
      'Thank you for the photo. Let me find your order.',
      'Looked up your orders',
      'Which order is this about?',
      HTML,
      'I can refund that in full.',
      'Refund of $48 for order A-1001',
      'Refunded $48 for A-1001.',
      REFUNDED,
    ];
    expect(await lines()).toEqual(story);
    expect(await page.locator('#evil').count()).toBe(0);
    expect(readFileSync(refunds, 'utf8').trim().split('\n').map(JSON.parse)).toMatchObject([
      { order: 'A-1001', usd: 48 },
    ]);
    expect(await page.locator('#spend').textContent()).toMatch(/^\$0\.(?!000)\d{3} of \$0\.50 spent$/);

    await say('Keep checking.');
    await sees('The assistant stopped, because it was repeating itself');
    await idle();
    const before = await lines();
    await page.reload();
    await sees('The assistant stopped');
    await idle();
    expect([await lines(), errors]).toEqual([before, []]);

    // Another browser is another customer, even at the same address.
    const stranger = await browser.newPage();
    await stranger.goto(page.url());
    await stranger.getByText('How can we help?').waitFor();
  });
});
