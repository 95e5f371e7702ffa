import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { chatHandler } from '../../src/http';
import { browser, textIn } from '../support/browser-chat';
import { obeying, saidIn } from '../support/chat';
import { client, ROOT, sharing, temporal, tool } from '../support/harness';

test('useChat regenerates after a failure, and edits after a termination with no effect repeated', () => {
  const pay = tool(() => 'receipt 7', { effect: 'once', oncePer: 'message' });
  const script = (cue) => (cue.call === 1 ? { error: { status: 400 } } : obeying()(cue));
  return sharing({ script, tools: { pay } }, async ({ agent, model }) => {
    const id = `replace-${agent.name}`;
    const handler = chatHandler({ client, agent, authorize: () => ({ id }) });
    const chat = browser(handler);
    await chat.sendMessage({ text: 'hi' });
    expect(chat.status).toBe('error');
    await chat.regenerate();
    await chat.sendMessage({ text: 'use pay' });
    const handle = temporal.workflow.getHandle(id);
    const workflowBundle = { codePath: join(ROOT, 'dist/workflow-bundle.js') };
    await Worker.runReplayHistory({ workflowBundle }, await handle.fetchHistory(), id);

    await handle.terminate();
    await chat.sendMessage({ text: 'use pay now', messageId: chat.messages[2].id });
    const { body } = model.requests.at(-1);
    expect(saidIn(body)).toEqual(['hi', 'use pay now']);
    expect(JSON.stringify(body)).toMatch(/was carried out.*receipt 7/);
    expect(pay.runs).toHaveLength(1);
    const stored = await (await handler(new Request('http://127.0.0.1/api/chat/c1'))).json();
    expect(stored.map(textIn)).toEqual(['hi', 'Re: hi', 'use pay now', 'Re: use pay now']);
    await client.cancel(id);
  });
});
