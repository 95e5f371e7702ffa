// What it costs to read a long run, on the real server: `npm run bench:reading`
const { mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');
const { median, timed, withRig } = require('./scale/rig');

const [SHORT, LONG, SAMPLES, MOST_RATIO] = [200, 2000, 3, 12];

/** The task is the number of turns. A summary is asked for in a plain note, where a turn ends with a result. */
const turnsMade = new Map();
function script({ request: { messages } }) {
  if (messages.length > 2 && typeof messages.at(-1).content === 'string') return 'The work goes on.';
  const task = messages[0].content;
  const n = (turnsMade.get(task) ?? 0) + 1;
  turnsMade.set(task, n);
  return n < Number(task) ? { calls: [{ name: 'work', input: { n } }] } : 'Done.';
}

async function measure(cli) {
  const folder = mkdtempSync(join(tmpdir(), 'loopfuse-reading-'));
  const commands = {
    'show (for comparison)': (id) => ['show', id],
    'export --turn, first': (id) => ['export', id, '--turn', '1'],
    'export --turn, middle': (id, turns) => ['export', id, '--turn', `${turns / 2}`],
    'export --turn, last': (id, turns) => ['export', id, '--turn', `${turns}`],
    'show --html': (id) => ['show', id, '--html', join(folder, 'run.html')],
  };
  for (const [name, args] of Object.entries(commands)) {
    // The two are timed in turn, so that a machine whose speed drifts slows them alike.
    const times = { [SHORT]: [], [LONG]: [] };
    for (let sample = 0; sample < SAMPLES; sample++)
      for (const turns of [SHORT, LONG])
        times[turns].push(await timed(() => cli(...args(`run-${turns}`, turns))));
    const [short, long] = [median(times[SHORT]), median(times[LONG])];
    console.log(
      `${name}: ${short} ms on ${SHORT} turns, ${long} ms on ${LONG}; ratio ${(long / short).toFixed(1)}`,
    );
    if (long / short > MOST_RATIO) process.exitCode = 1;
  }
  rmSync(folder, { recursive: true });
}

void withRig(script, async ({ client, child, cli }) => {
  const worker = await child('worker');
  for (const turns of [SHORT, LONG]) {
    const report = await client.run('compacting', `${turns}`, { id: `run-${turns}` });
    console.log(`${report.id}: ${report.status} after ${report.turns} turns`);
  }
  worker.kill();
  await measure(cli);
});
