// The real Temporal UI, in Chromium. Set SCREENSHOTS to a folder to keep pictures of what is tested.
import { randomUUID } from 'node:crypto';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { describeInBrowser, launch } from '../support/chromium';
import { loopfuse } from '../support/cli';
import { call, client, run, scratch, serving, temporal, tool, until } from '../support/harness';
import { slowTest } from '../support/slow';

const HOSTILE =
  '``` <img id="evil" src="x"> [evil link](http://127.0.0.1/evil) <script>document.title="evil"</script>';

describeInBrowser('in a browser', () => {
  let browser, page;
  beforeAll(async () => {
    browser = await launch();
    page = await browser.newPage({ viewport: { width: 1280, height: 900 }, reducedMotion: 'reduce' });
  });
  afterAll(() => browser.close());

  const open = (path) => page.goto(`${process.env.TEST_UI}/namespaces/default/workflows${path}`);
  const shot = (name) =>
    process.env.SCREENSHOTS && page.screenshot({ path: join(process.env.SCREENSHOTS, `${name}.png`) });
  const sees = (text) => page.getByText(text).first().waitFor();

  async function type(editor, value) {
    await editor.click();
    await page.keyboard.press('ControlOrMeta+A');
    await page.keyboard.insertText(JSON.stringify(value));
    // The editor lays its text out again when it loses focus, which moves the buttons.
    await editor.blur();
  }

  async function signal(name, input) {
    // The dialog keeps its last input.
    await page.reload();
    await page.getByRole('button', { name: 'More Actions' }).click();
    await page.getByRole('menuitem', { name: 'Send a Signal' }).click();
    const dialog = page.locator('dialog[open]');
    await dialog.locator('button:has(#signal-select)').click();
    await dialog.getByRole('option', { name }).click();
    await type(dialog.locator('.cm-content'), input);
    await dialog.getByRole('button', { name: 'Submit' }).click();
    await dialog.waitFor({ state: 'detached' });
  }

  test('the timeline reads like a log, and the cancel button closes the call', () => {
    const search_orders = tool((_, __, n) =>
      n === 1 ? Promise.reject(Object.assign(new Error('Busy.'), { status: 503 })) : 'A-1002',
    );
    const script = [
      call('search_orders', {}, { delayMs: 1200 }),
      { error: { status: 429, headers: { 'retry-after': '2' } } },
      call('search_orders', { page: 2 }, { delayMs: 1500 }),
      { delayMs: 100_000 },
    ];
    return serving(
      { name: 'support', script, tools: { search_orders }, limits: { usd: 0.5 } },
      async ({ agent, model }) => {
        const id = await client.submit(agent, 'Why was I charged?');
        await until(() => model.requests.length === 4);
        await open(`/${id}`);
        for (const line of [
          /turn 1, reserved \$0\.1\d/,
          'search_orders, try 2',
          'waiting 2 s: rate_limit 1/3',
        ])
          await sees(line);
        await shot('timeline');

        await page.getByRole('button', { name: 'Request Cancellation' }).click();
        await page.locator('dialog[open]').getByRole('button', { name: 'Confirm' }).click();
        await until(() => model.requests[3].abortedAt);
        const { spend } = await client.wait(id);
        await open(`/${id}`);
        await sees(`cancelled: 2 turns, $${spend.usd.toFixed(2)} of $0.50`);
        await shot('cancelled-timeline');
        await page.getByRole('tab', { name: 'Memo' }).click();
        await sees('Canceled');
        await sees(`$${spend.usd.toFixed(2)} of $0.50`);
        await sees('"toolCalls"');
        await shot('cancelled');
      },
    );
  });

  slowTest("its own buttons start, steer and approve a run, and users' text stays text", () => {
    const send = tool(undefined, { effect: 'write', approval: true });
    return serving(
      { script: [call('send', { note: HOSTILE }), 'Sent.'], tools: { send } },
      async ({ agent: { name }, model }) => {
        await open(`/start-workflow?workflowId=${name}&taskQueue=loopfuse.${name}&workflowType=agentRun`);
        await type(page.locator('.cm-content').first(), { agent: name, task: 'Send it.' });
        await page.getByTestId('start-workflow-button').click();
        await until(async () => (await client.show(name).catch(() => ({}))).pendingApprovals);

        await open(`/${name}`);
        await page.getByRole('tab', { name: 'User Metadata' }).click();
        await expectOnlyText('Signal approve or deny with "call-1-1"');
        await shot('approval');
        await signal('steer', 'Be brief.');
        await signal('approve', 'call-1-1');
        expect((await client.wait(name)).text).toBe('Sent.');
        expect([send.runs.length, model.requests[1].body.messages.at(-1).content]).toEqual([1, 'Be brief.']);
        expect(await temporal.workflow.getHandle(name).query('report')).toMatchObject({ status: 'answered' });

        await open(`/${(await client.run(name, HOSTILE)).id}`);
        await page.getByRole('tab', { name: 'User Metadata' }).click();
        await expectOnlyText('[evil link]');
      },
    );
  });

  slowTest(
    'waiting runs can be filtered, and a page tells of a discarded signal, a reset and a bad input',
    () => {
      const send = tool(undefined, { approval: true });
      const script = [call('send', { note: 'A long note. '.repeat(20), url: 'x'.repeat(200) }), 'Sent.'];
      return serving({ script, tools: { send } }, async ({ agent: { name } }) => {
        const tab = async (id, label) => (
          await open(`/${id}`),
          page.getByRole('tab', { name: label }).click()
        );
        const id = await client.submit(name, 'Send the long note to everyone. '.repeat(8));
        const query = `LoopfuseAgent="${name}" AND LoopfuseStatus="waiting"`;
        await until(async () => (await temporal.workflow.count(query)).count === 1);
        await open(`?query=${encodeURIComponent(query)}`);
        await sees(id);
        await shot('waiting');

        await temporal.workflow.getHandle(id).signal('approve', 'call-9-9');
        await until(async () => (await temporal.workflow.getHandle(id).describe()).memo.ignoredSignal);
        await tab(id, 'User Metadata');
        await expectOnlyText('Discarded signal: ignored "approve"');
        await shot('discarded');
        const overflows = [];
        for (const frame of page.frames()) {
          for (const block of await frame.locator('pre').all())
            overflows.push(
              await block.evaluate(
                (pre) =>
                  pre.scrollWidth > Math.min(pre.clientWidth, pre.ownerDocument.documentElement.clientWidth),
              ),
            );
        }
        expect(overflows).toEqual([false, false, false]);

        await client.approve(id);
        const { spend } = await client.wait(id);
        const { memo, typedSearchAttributes } = await temporal.workflow.getHandle(id).describe();
        await temporal.workflowService.resetWorkflowExecution({
          namespace: 'default',
          workflowExecution: { workflowId: id },
          workflowTaskFinishEventId: 4,
          requestId: randomUUID(),
        });
        const ended = async (workflowId) => {
          const handle = temporal.workflow.getHandle(workflowId);
          await handle.result().catch(() => {});
          return handle.describe();
        };
        expect((await ended(id)).searchAttributes).toMatchObject({
          LoopfuseReason: ['reset'],
          LoopfuseSpendUsd: [spend.usd],
        });
        await tab(id, 'Memo');
        await sees('The workflow was reset');
        await shot('reset');

        // "Start Workflow Like This One" copies the memo and the search attributes.
        await temporal.workflow.start('agentRun', {
          workflowId: name,
          taskQueue: `loopfuse.${name}`,
          args: [{ agent: name, prompt: 'Send it.' }],
          memo,
          typedSearchAttributes: typedSearchAttributes
            .getAll()
            .filter(({ key }) => key.name.startsWith('Loopfuse')),
        });
        const copy = await ended(name);
        expect(copy.searchAttributes).toMatchObject({ LoopfuseStatus: ['failed'], LoopfuseSpendUsd: [0] });
        expect([copy.memo.task, copy.memo.ignoredSignal, copy.memo.turns]).toEqual([undefined, undefined, 0]);
        await tab(name, 'Memo');
        await sees('nothing spent');
        await shot('bad-input');
      });
    },
  );

  async function expectOnlyText(text) {
    const frame = await until(async () => {
      for (const frame of page.frames())
        if (
          await frame
            .getByText(text)
            .count()
            .catch(() => 0)
        )
          return frame;
    }, 20_000);
    expect(await frame.locator('img[src="x"], a[href*="evil"]').count()).toBe(0);
  }

  test('show --html writes one page that asks for nothing else, keeps text as text and fits a phone', async () => {
    const { report } = await run({
      task: HOSTILE,
      script: [call('look', { q: HOSTILE }, { text: HOSTILE, outputTokens: 2000 })],
      tools: { look: tool(() => HOSTILE) },
      limits: { usd: 0.3 },
    });
    const file = join(scratch(), 'run.html');
    await loopfuse(['show', report.id, '--html', file]);
    const requests = [];
    page.on('request', (request) => requests.push(request.url()));
    await page.goto(pathToFileURL(file).href);
    await expectOnlyText('<img id="evil"');
    await sees('same result as turn 1');
    expect([
      await page.title(),
      await page.locator('svg polyline').count(),
      requests.filter((url) => !url.startsWith(process.env.TEST_UI)),
    ]).toEqual([report.id, 1, [page.url()]]);

    for (const width of [1280, 360]) {
      await page.setViewportSize({ width, height: 900 });
      await shot(`page-${width}`);
      const layout = await page.locator('html').evaluate((html) => ({
        overflowing: [html, ...html.querySelectorAll('.scrolls')].filter(
          (box) => box.scrollWidth > box.clientWidth,
        ).length,
        labelsAreReadable: [...html.querySelectorAll('svg text')].every(
          (label) => label.getBoundingClientRect().height >= 12,
        ),
        lineIsVisible: html.querySelector('polyline').getBoundingClientRect().height > 50,
      }));
      expect(layout).toEqual({ overflowing: 0, labelsAreReadable: true, lineIsVisible: true });
    }
  });
});
