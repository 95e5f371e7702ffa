// What a kill -9 or a cancel costs each contender: money, repeated side effects and time.
const { setTimeout: sleep } = require('node:timers/promises');
const { effects } = require('./contenders/tool');
const { AGENTS } = require('./lineup');
const { failure, table } = require('./rig/report');
const { trial, within, working } = require('./rig/trial');

const BUDGET_USD = 0.5;
const KILLED_CALLS = [2, 4, 6, 8, 10];
const RECOVERY_CAP_S = 30;
const CANCEL_CAP_S = 10;

const seconds = (ms) => `${(ms / 1000).toFixed(2)} s`;
const slowly = ({ turn }) => ({ ...working(turn), delayMs: 60_000 });

/** Starts the contender again after every kill, until its run ends. Returns the number of kills. */
async function supervise(start) {
  for (let kills = 0; ; kills++) {
    const end = await within(90, start().ended);
    if (!end) throw new Error(`hung after ${kills} kills`);
    if (!end.killed) return kills;
  }
}

/** Whether `done` came true in time. Throws if the run fails first. */
async function happens(capSeconds, done, run) {
  for (const end = Date.now() + capSeconds * 1000; !done(); await sleep(10)) {
    if (run) await within(0, run.ended);
    if (Date.now() > end) return false;
  }
  return true;
}

/** Starts the contender, and returns once it is well inside its first model call. */
async function midCall({ model, start }) {
  const run = start();
  if (!(await happens(90, () => model.requests.length > 0, run))) throw new Error('made no request');
  await sleep(1500);
  return run;
}

function billed(contender) {
  let run;
  const script = async ({ turn, call }) => {
    if (KILLED_CALLS.includes(call)) await run.kill();
    return { ...working(turn), outputTokens: 2000 };
  };
  // Only money is measured here, so a peer that waits out a lost call's timeout is given a short one.
  return trial(contender, { script, usd: BUDGET_USD, callTimeout: '8s' }, async ({ model, start }) => {
    const kills = await supervise(() => (run = start()));
    if (kills !== KILLED_CALLS.length) throw new Error(`ended after ${kills} kills`);
    return `$${model.billedUsd.toFixed(3)}`;
  });
}

/** The model asks for each page once, so any repeat is the runner's doing. */
function repeated(contender) {
  const script = ({ turn }) => working(turn, 2);
  return trial(contender, { script, dieAfterFirstEffect: true }, async ({ job, start }) => {
    const kills = await supervise(start);
    if (kills !== 1) throw new Error(`ended after ${kills} kills`);
    const pages = effects(job);
    return `${pages.length - new Set(pages).size} of 1`;
  });
}

function recovery(contender) {
  return trial(contender, { script: slowly }, async ({ model, start }) => {
    const run = await midCall({ model, start });
    const killedAt = Date.now();
    await run.kill();
    const back = await happens(RECOVERY_CAP_S, () => model.requests[1], start());
    return back ? seconds(model.requests[1].at - killedAt) : `over ${RECOVERY_CAP_S} s`;
  });
}

/** loopfuse and DBOS hear of a cancel once a second, so their figures depend on when in that second it falls. */
function cancellation(contender) {
  return trial(contender, { script: slowly }, async ({ model, start }) => {
    const run = await midCall({ model, start });
    const cancelledAt = Date.now();
    run.cancel();
    const closed = await happens(CANCEL_CAP_S, () => model.requests[0].abortedAt);
    return closed ? seconds(model.requests[0].abortedAt - cancelledAt) : `over ${CANCEL_CAP_S} s`;
  });
}

const TITLES = [
  `Billed on a $${BUDGET_USD.toFixed(2)} budget, ${KILLED_CALLS.length} kills in model calls`,
  'Side effects repeated after a kill',
  'Kill and restart to the next request',
  "Cancel to the model's connection closing",
];

function forAll(measure, apartMs = 0) {
  console.error(`Faults: ${measure.name}`);
  const one = (contender, at) => sleep(at * apartMs).then(() => measure(contender).catch(failure));
  return Promise.all(Object.values(AGENTS).map(one));
}

async function faults() {
  const columns = await Promise.all([forAll(billed), forAll(repeated)]);
  // The timed ones start apart, so that a restart does not wait for a core behind six others.
  columns.push(await forAll(recovery, 3000), await forAll(cancellation, 1500));
  const rows = Object.values(AGENTS).map(({ name }, at) => [name, ...columns.map((column) => column[at])]);
  return `## Faults\n\nOne run each.\n\n${table(['', ...TITLES], rows)}`;
}

module.exports = { faults };
