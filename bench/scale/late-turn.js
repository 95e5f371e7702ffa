// Early and late turns, of loopfuse and of a plain loop. The four are stepped in rotation, so that a machine
// whose speed drifts slows them alike, and timed from reply to request, which leaves out the model's own work.
const { EventEmitter, once } = require('node:events');
const { median, withRig } = require('./rig');

const [EARLY, LATE, SAMPLES] = [20, 900, 100];

module.exports = function lateTurn() {
  const held = new EventEmitter();
  // The task is the turn from which each reply waits to be released.
  async function script({ request, turn }) {
    if (turn >= Number(request.messages[0].content)) await new Promise((go) => held.emit('request', go));
    return { calls: [{ name: 'work', input: { n: turn } }] };
  }

  return withRig(script, async ({ model, client, child }) => {
    await child('worker');
    const starts = { plain: (task) => child('plain', task), ours: (task) => client.submit('scale', task) };
    const loops = [];
    // Those that wait longest are the plain ones, which have no idle timeout.
    for (const start of [starts.plain, starts.ours]) {
      for (const from of [LATE, EARLY]) {
        const [[go]] = await Promise.all([once(held, 'request'), start(`${from}`)]);
        loops.push({ go, times: [] });
      }
    }
    for (let sample = 0; sample < SAMPLES; sample++) {
      for (const loop of loops) {
        const replied = Date.now();
        loop.go();
        [loop.go] = await once(held, 'request');
        loop.times.push(model.requests.at(-1).at - replied);
      }
    }
    const [plainLate, plainEarly, late, early] = loops.map(({ times }) => median(times));
    const growth = plainLate - plainEarly;
    console.log(
      `early turn ${early} ms, late turn ${late} ms, plain loop's growth ${growth} ms; ratio ${((late - growth) / early).toFixed(2)}`,
    );
  });
};
