// A job of 10,000 items beside one of 1,000, each with its worker killed three times.
const { readFileSync, writeFileSync } = require('node:fs');
const { join } = require('node:path');
const { timed, withRig } = require('./rig');

const KILLS = 3;
const USD_AN_ITEM = 0.02;

/** The model makes its call again if it is told that the outcome is unknown. */
function script({ request: { messages }, turn }) {
  const n = Number(/\d+/.exec(JSON.stringify(messages[0].content))[0]);
  const isDue = turn === 1 || (turn === 2 && messages.at(-1).content[0].is_error);
  return isDue ? { calls: [{ name: 'send', input: { n } }] } : `Sent ${n}.`;
}

async function measure(count) {
  let result;
  await withRig(script, async ({ home, model, child, cli }) => {
    const [tasks, effects] = ['tasks.jsonl', 'effects'].map((name) => join(home, name));
    writeFileSync(
      tasks,
      Array.from({ length: count }, (_, n) => `{"id":${n},"task":"Send ${n}."}\n`).join(''),
    );
    const limit = count * USD_AN_ITEM;
    let [worker, kills, peak, stdout] = [await child('job', effects), 0, 0];
    const notePeak = async () => (peak = Math.max(peak, (await worker.memory()).peak));
    const killer = setInterval(async () => {
      if (kills === KILLS || model.requests.length < (2 * count * (kills + 1)) / (KILLS + 1)) return;
      kills += 1;
      await notePeak();
      worker.kill();
      worker = await child('job', effects);
    }, 200);
    const ms = await timed(async () => {
      ({ stdout } = await cli('map', 'sender', tasks, '--id', 'job', '--max-usd', `${limit}`, '--json'));
    }).finally(() => clearInterval(killer));
    await notePeak();

    const lines = stdout.trim().split('\n').map(JSON.parse);
    const sent = readFileSync(effects, 'utf8').trim().split('\n');
    const isEachOnce =
      lines.length === count && lines.every(({ id, report }, n) => id === n && report.text === `Sent ${n}.`);
    const repeated = sent.length - new Set(sent).size;
    const { spend } = JSON.parse((await cli('show', 'job', '--json')).stdout);
    console.log(
      `${count} items, ${kills} kills: ${Math.round(ms / 1000)} s, worker peak ${Math.round(peak / 2 ** 20)} MB; ` +
        `each reported once: ${isEachOnce}; ${sent.length} effects, ${repeated} repeated; ` +
        `billed $${model.billedUsd.toFixed(2)}, reported $${spend.usd.toFixed(2)}, of $${limit}`,
    );
    if (!isEachOnce || repeated > 0 || model.billedUsd > Math.min(limit, spend.usd + 1e-6))
      process.exitCode = 1;
    result = { ms, peak };
  });
  return result;
}

module.exports = async () => {
  const [small, large] = [await measure(1000), await measure(10_000)];
  console.log(
    `ratios: time ${(large.ms / small.ms).toFixed(2)}, memory ${(large.peak / small.peak).toFixed(2)}`,
  );
};
