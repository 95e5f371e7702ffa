// npm run bench:scale [-- MEASURE...]: loopfuse alone, on its embedded server.
const busyPool = require('./busy-pool');
const job = require('./job');
const lateTurn = require('./late-turn');
const { median, timed, withRig } = require('./rig');

const mb = (bytes) => `${Math.round(bytes / 2 ** 20)} MB`;
const work = (n) => ({ calls: [{ name: 'work', input: { n } }] });
const repeated = async (times, measure) => {
  const values = [];
  while (values.length < times) values.push(await measure());
  return values;
};

const MEASURES = {
  late: lateTurn,
  pool: busyPool,
  job,

  agents: () =>
    withRig(['Done.'], async ({ client, child }) => {
      let served = 0;
      async function serve(count) {
        const names = Array.from({ length: count }, () => `agent-${served++}`);
        let worker;
        const ms = await timed(async () => (worker = await child('agents', ...names)));
        await Promise.all(names.map((name) => client.run(name, 'Go.')));
        const { peak } = await worker.memory();
        worker.kill();
        return { ms, peak };
      }
      const rounds = await repeated(3, async () => [await serve(1), await serve(50)]);
      const of = (at, figure) => median(rounds.map((round) => round[at][figure]));
      console.log(
        `1 agent: ${of(0, 'ms')} ms, peak ${mb(of(0, 'peak'))}; 50 agents: ${of(1, 'ms')} ms, peak ${mb(of(1, 'peak'))}; ` +
          `ratio ${(of(1, 'ms') / of(0, 'ms')).toFixed(2)}`,
      );
    }),

  restart() {
    let asked;
    const script = () => (asked(), { text: 'Done.', delayMs: 60_000 });
    return withRig(script, async ({ cli }) => {
      /** Kills the command in the middle of its first model call. */
      async function firstRequest(id) {
        let running;
        const ms = await timed(
          () =>
            new Promise((resolve, reject) => {
              asked = resolve;
              running = cli('run', 'Go.', '--agent', 'examples/clock.ts', '--max-usd', '5', '--id', id);
              running.catch(reject);
            }),
        );
        running.child.kill('SIGKILL');
        await running.catch(() => undefined);
        return ms;
      }
      let runs = 0;
      const rounds = await repeated(7, async () => [
        await firstRequest(`run-${++runs}`),
        await firstRequest(`run-${runs}`),
      ]);
      const [first, again] = [0, 1].map((at) => median(rounds.map((round) => round[at])));
      console.log(
        `first request after ${first} ms, and after kill -9 ${again} ms; ratio ${(again / first).toFixed(2)}`,
      );
    });
  },

  start: () =>
    withRig(['Done.'], async ({ model, child, cli }) => {
      const firstRequest = async (...flags) => {
        const start = Date.now();
        await cli('run', 'Go.', ...flags);
        return model.requests.at(-1).at - start;
      };
      const rounds = await repeated(15, async () => ({
        bare: await timed(async () => (await child('bare')).kill()),
        'an agent file': await firstRequest('--agent', 'examples/clock.ts'),
        'the assistant': await firstRequest(),
      }));
      const of = (kind) => median(rounds.map((round) => round[kind]));
      for (const kind of ['an agent file', 'the assistant']) {
        console.log(
          `run with ${kind}: first request after ${of(kind)} ms, bare worker ${of('bare')} ms; ratio ${(of(kind) / of('bare')).toFixed(2)}`,
        );
      }
    }),

  show() {
    let turns = 0;
    const script = ({ request }) =>
      String(request.messages.at(-1).content).includes('Write that summary')
        ? 'In short.'
        : ++turns < 2000
          ? work(turns)
          : 'Done.';
    return withRig(script, async ({ client, child, cli }) => {
      const worker = await child('worker');
      const report = await client.run('compacting', 'Go.');
      worker.kill();
      const time = async (...args) => median(await repeated(5, () => timed(() => cli(...args))));
      console.log(
        `${report.status} in ${report.turns} turns: show ${await time('show', report.id)} ms, ` +
          `logs ${await time('logs', report.id)} ms, and for start-up list ${await time('list')} ms`,
      );
    });
  },

  crowd: () =>
    withRig(
      ({ turn }) => ({ ...(turn < 3 ? work(turn) : { text: 'Done.' }), delayMs: 1000 }),
      async ({ model, client, child }) => {
        const ids = await repeated(500, () => client.submit('scale', 'Go.'));
        const [{ memory }, reports] = [await child('worker'), []];
        const ms = await timed(async () => {
          for (const id of ids) reports.push(await client.wait(id));
        });
        const answered = reports.filter(({ status }) => status === 'answered').length;
        const lost = reports.filter(({ spend }) => spend.unconfirmedUsd > 0).length;
        console.log(
          `500 runs at once: ${answered} answered in ${ms} ms, ${model.requests.length} requests, ${lost} with a lost call, peak ${mb((await memory()).peak)}`,
        );
      },
    ),

  churn: () =>
    withRig(['Done.'], async ({ client, child, cli }) => {
      const { memory } = await child('worker');
      for (let done = 1000; done <= 5000; done += 1000) {
        await Promise.all(Array.from({ length: 20 }, () => repeated(50, () => client.run('scale', 'Go.'))));
        const { rss, heapUsed } = await memory();
        const lists = [
          await timed(() => cli('list')),
          await timed(() => cli('list', '--stuck')),
          await timed(() => cli('list', '--reason', 'loop')),
        ];
        console.log(
          `${done} runs: resident ${mb(rss)}, heap ${mb(heapUsed)}; list, --stuck, --reason: ${lists.join(', ')} ms`,
        );
      }
    }),
};

async function main(names) {
  const unknown = names.find((name) => !Object.hasOwn(MEASURES, name));
  if (unknown) {
    console.error(`There is no measure "${unknown}". They are: ${Object.keys(MEASURES).join(', ')}.`);
    process.exit(2);
  }
  for (const name of names.length > 0 ? names : Object.keys(MEASURES)) await MEASURES[name]();
}

void main(process.argv.slice(2));
