// A conversation through loopfuse/http, on the real server: `node bench/chat.js [latency|flat|bytes|crowd|idle|stop|beats]...`
const { once } = require('node:events');
const { setTimeout: sleep } = require('node:timers/promises');
const { serve } = require('@hono/node-server');
const { Connection } = require('@temporalio/client');
const { takeOver } = require('../dist/worker/take-over');
const fromRoot = require('./scale/from-root');
const { median, timed, withRig } = require('./scale/rig');

const { chatHandler } = fromRoot('loopfuse/http');

const STREAMS = 200;
const IDLE = 300;
/** The scripted model sends 24 characters, and then pauses. */
const pieces = (count) => 'Twenty-four characters. '.repeat(count);
const firstTextAt = new Map();

async function script({ request }) {
  const { content } = request.messages.at(-1);
  const text = typeof content === 'string' ? content : content.at(-1).text;
  if (text.startsWith('long')) return { text: pieces(300), chunkMs: 100 };
  if (text.startsWith('story')) return { text: pieces(60), chunkMs: 50 };
  if (text.startsWith('timed')) {
    firstTextAt.set(text, performance.now());
    return { text: pieces(25), chunkMs: 200 };
  }
  if (text.startsWith('quick')) return pieces(16);
  // So that the text does not begin in step with the handler's looks.
  await sleep(300 + Math.random() * 1200);
  // The text follows at once. Timing from here counts the model's own sending against loopfuse.
  firstTextAt.set(text, performance.now());
  return text.startsWith('crowd') ? { text: pieces(60), chunkMs: 500 } : { text: pieces(60), chunkMs: 25 };
}

/** Posts a message, and gives the reply's text with the time at which each piece came. */
async function say(api, id, text, onOpen) {
  const messages = [{ id: text, role: 'user', parts: [{ type: 'text', text }] }];
  const headers = { 'content-type': 'application/json' };
  const response = await fetch(api, { method: 'POST', headers, body: JSON.stringify({ id, messages }) });
  if (!response.ok) throw new Error(await response.text());
  onOpen?.();
  const reply = { text: '', times: [] };
  let rest = '';
  for await (const read of response.body.pipeThrough(new TextDecoderStream())) {
    const frames = (rest + read).split('\n\n');
    rest = frames.pop();
    for (const frame of frames.filter((each) => each.startsWith('data: {'))) {
      const { type, delta, errorText } = JSON.parse(frame.slice(6));
      if (type === 'error') throw new Error(errorText);
      if (type !== 'text-delta') continue;
      reply.text += delta;
      reply.times.push(performance.now());
    }
  }
  return { ...reply, firstMs: reply.times[0] - firstTextAt.get(text) };
}

const spread = (values) =>
  `median ${Math.round(median(values))} ms, most ${Math.round(Math.max(...values))} ms`;

async function historyBytes(address, workflowId) {
  const connection = await Connection.connect({ address });
  const service = connection.workflowService;
  let [bytes, runId] = [0, undefined];
  do {
    const request = { namespace: 'default', execution: { workflowId, runId } };
    bytes += Number(
      (await service.describeWorkflowExecution(request)).workflowExecutionInfo.historySizeBytes,
    );
    const { history } = await service.getWorkflowExecutionHistory({ ...request, maximumPageSize: 1 });
    runId = history.events[0].workflowExecutionStartedEventAttributes.continuedExecutionRunId;
  } while (runId);
  await connection.close();
  return bytes;
}

const PARTS = {
  async latency({ api }) {
    const replies = [];
    for (let n = 0; n < 12; n++) replies.push(await say(api, 'latency', `slow ${n}`));
    const gaps = replies.flatMap(({ times }) => times.slice(1).map((at, before) => at - times[before]));
    console.log(
      `first text: ${spread(replies.map(({ firstMs }) => firstMs))}; between pieces: ${spread(gaps)}`,
    );
  },

  async stop({ api, client, model }) {
    const [before, delays] = [model.billedUsd, []];
    for (let n = 0; n < 12; n++) {
      const reply = say(api, 'stop', `story ${n}`);
      await sleep(900 + Math.random() * 300);
      delays.push(await timed(() => Promise.all([fetch(`${api}/stop/stop`, { method: 'POST' }), reply])));
    }
    await sleep(4000);
    const [{ spend }, bill] = [await client.show('stop'), model.billedUsd - before];
    console.log(
      `12 stops: charged ${(spend.usd / bill).toFixed(2)} of the bill; the stream ends in ${spread(delays)}`,
    );
  },

  async beats({ api, address, client, model }) {
    const connection = await Connection.connect({ address });
    const request = { namespace: 'default', execution: { workflowId: await client.submit('scale', 'long') } };
    const beats = new Set();
    for (let run; !run?.workflowExecutionInfo.closeTime; await sleep(40)) {
      run = await connection.workflowService.describeWorkflowExecution(request);
      for (const { lastHeartbeatTime: time, heartbeatDetails } of run.pendingActivities)
        if (heartbeatDetails) beats.add(JSON.stringify(time));
    }
    await connection.close();

    const closes = [];
    for (let n = 0; n < 5; n++) {
      const id = await client.submit('scale', 'long');
      await sleep(1800 + Math.random() * 300);
      const began = Date.now();
      await client.cancel(id);
      await client.wait(id);
      closes.push(model.requests.at(-1).abortedAt - began);
    }
    // Each piece is timed from when the model was due to send it.
    const { times } = await say(api, 'beats', 'timed');
    const lags = times.map((at, n) => at - firstTextAt.get('timed') - n * 200);
    console.log(
      `30 s unwatched: ${beats.size} heartbeats; a cancel closes the stream in ${spread(closes)}; ` +
        `watched text, in ${times.length} of 25 pieces: ${spread(lags)}`,
    );
  },

  /** The two are timed in turn, so that a machine whose speed drifts slows them alike. */
  async flat({ api }) {
    const [early, late] = [[], []];
    for (let sample = 0; sample < 5; sample++) {
      for (let n = 1; n < 30; n++) await say(api, `late-${sample}`, `quick ${n}`);
      await say(api, `early-${sample}`, 'quick 1');
      early.push(await timed(() => say(api, `early-${sample}`, 'quick 2')));
      late.push(await timed(() => say(api, `late-${sample}`, 'quick 30')));
    }
    const [second, thirtieth] = [median(early), median(late)];
    console.log(
      `message 2: ${second} ms; message 30: ${thirtieth} ms; ratio ${(thirtieth / second).toFixed(2)}`,
    );
  },

  async bytes({ api, address }) {
    const stored = [];
    for (let n = 1; n <= 200; n++) {
      await say(api, 'bytes', `quick ${n}`);
      if (n === 20 || n === 200) stored.push(await historyBytes(address, 'bytes'));
    }
    const [few, many] = stored;
    console.log(`20 messages: ${few} bytes; 200 messages: ${many} bytes; ratio ${(many / few).toFixed(2)}`);
  },

  async crowd({ api, client }) {
    let [open, mostOpen] = [0, 0];
    const opened = () => (mostOpen = Math.max(mostOpen, ++open));
    const ids = Array.from({ length: STREAMS }, (_, n) => `crowd-${n}`);
    const began = Date.now();
    const outcomes = await Promise.allSettled(
      ids.map((id) => say(api, id, id, opened).finally(() => open--)),
    );
    const seconds = Math.round((Date.now() - began) / 1000);
    const whole = outcomes.flatMap(({ value }) => (value?.text === pieces(60) ? value : []));
    let answered = 0;
    for (const id of ids) answered += Number((await client.show(id)).status === 'answered');
    console.log(
      `${mostOpen} streams open at once: ${answered} of ${STREAMS} runs answered, ${whole.length} replies whole in ${seconds} s; ` +
        `first text: ${spread(whole.map(({ firstMs }) => firstMs))}`,
    );
    if (answered < STREAMS || whole.length < STREAMS) process.exitCode = 1;
  },

  /** What idle conversations add to the start of a worker, and to its search for the runs of one that was killed. */
  async idle({ address, client, child, worker }) {
    const connection = await Connection.connect({ address });
    async function measure(label) {
      const [starts, searches] = [[], []];
      for (let round = 0; round < 3; round++) {
        worker.current.kill();
        await sleep(1000);
        searches.push(await timed(() => takeOver(connection.workflowService, 'default', ['loopfuse.scale'])));
        starts.push(await timed(async () => (worker.current = await child('worker'))));
        await client.run('scale', 'quick');
      }
      console.log(
        `${label}: a worker starts in ${median(starts)} ms; its search takes ${median(searches)} ms`,
      );
    }
    await measure('before');
    for (let n = 0; n < IDLE; n += 20)
      await Promise.all(
        Array.from({ length: 20 }, (_, at) => client.send('scale', `idle-${n + at}`, 'quick')),
      );
    await measure(`with ${IDLE} more idle conversations`);
    await connection.close();
  },
};

void withRig(script, async (rig) => {
  const worker = { current: await rig.child('worker') };
  const handler = chatHandler({ client: rig.client, agent: 'scale', authorize: (_, id) => ({ id }) });
  const server = serve({ fetch: handler, hostname: '127.0.0.1', port: 0 });
  await once(server, 'listening');
  const api = `http://127.0.0.1:${server.address().port}/chat`;
  try {
    await say(api, 'warm-up', 'quick');
    const names = process.argv.slice(2);
    for (const name of names.length > 0 ? names : Object.keys(PARTS))
      await PARTS[name]({ ...rig, api, worker });
  } finally {
    server.close();
  }
});
