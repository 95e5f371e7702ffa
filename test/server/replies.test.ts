import { setTimeout } from 'node:timers/promises';
import { call, loggedSteps, rawHistory, run, temporal, tool } from '../support/harness';

test('an answer completes the workflow with its report', async () => {
  const task = 'Long task. '.repeat(600);
  const { report, model, agent } = await run({
    task,
    script: [call('look'), 'It is 42.'],
    tools: { look: tool() },
  });
  expect(report).toMatchObject({
    agent: agent.name,
    status: 'answered',
    text: 'It is 42.',
    turns: 2,
    toolCalls: 1,
  });
  expect(report.spend).toMatchObject({ usd: model.billedUsd, unconfirmedUsd: 0, limitUsd: 1 });
  expect(await temporal.workflow.getHandle(report.id).result()).toEqual(report);
  // Once as the workflow's input, and once for the first model call.
  expect((await rawHistory(report.id)).split(task)).toHaveLength(3);
});

test('the same call, with its keys in any order, is refused the third time and stops the run the fourth', async () => {
  const search_orders = tool(() => 'none');
  const script = ({ turn }) =>
    call('search_orders', turn % 2 ? { a: 1, b: { c: 2, d: 3 } } : { b: { d: 3, c: 2 }, a: 1 });
  const { report, requests } = await run({ script, tools: { search_orders } });
  expect([requests.length, search_orders.runs.length]).toEqual([4, 2]);
  expect(report).toMatchObject({
    status: 'stopped',
    reason: 'loop',
    message: 'search_orders repeated 4 times after a warning',
    turns: 4,
    toolCalls: 2,
    diagnosis: { cause: 'no_clear_finish', turns: [1, 2] },
  });

  const steps = await loggedSteps(report.id);
  expect(steps.map(({ decision }) => decision).join(' ')).toBe(
    'continue continue continue continue continue warn continue stop',
  );
  expect(steps[3]).toMatchObject({
    loop_iteration: 2,
    last_tool: 'search_orders',
    last_result_hash: steps[1].last_result_hash,
    tool_calls_count: 2,
    error_class: null,
  });
  const failure = await temporal.workflow
    .getHandle(report.id)
    .result()
    .catch((error) => error.cause);
  expect(failure).toMatchObject({ type: 'loop', nonRetryable: true, details: [report] });
});

test('a call that is written as text is asked for again, and the model is told what is left', async () => {
  const written = '<invoke name="look">\n</invoke>';
  const script = [written, call('look', { n: 1 }), call('look', { n: 2 }), 'It is 42.'];
  const { report, requests } = await run({ script, tools: { look: tool() }, limits: { turns: 4 } });
  expect(report).toMatchObject({ status: 'answered', text: 'It is 42.', toolCalls: 2 });
  expect(JSON.stringify(requests[3].body.messages)).toMatch(/nothing ran.*70% of your turns/);
});

test('a bug in workflow code fails the run instead of hanging it', async () => {
  const { report } = await run({
    script: [{ content: [{ type: 'text', text: 'x' }], stopReason: 'end_turn' }],
    worker: { temporal: { interceptors: { activity: [breakReplies] } } },
  });
  expect(report).toMatchObject({
    status: 'failed',
    reason: 'unknown',
    message: expect.stringContaining('unexpected error'),
  });
});

function breakReplies({ info }) {
  const execute = async (input, next) => (info.activityType === 'loopfuse.callModel' ? null : next(input));
  return { inbound: { execute } };
}

test('a status may be asked for a third time, if the model really waits between the calls', async () => {
  const status = tool(() => 'pending');
  const script = ({ turn }) => (turn > 7 ? 'Still pending.' : call(turn % 2 ? 'status' : 'sleep'));
  const { report } = await run({ script, tools: { status, sleep: tool(() => setTimeout(1000)) } });
  expect(report).toMatchObject({ status: 'answered', toolCalls: 7 });
});
