// npm run simulate [-- SEED [FAULTS]]   episodes until 10,000 faults have struck
// npm run simulate -- SEED.EPISODE      one episode again, with its trace
// npm run simulate -- jobs [FAULTS]     the same for jobs; jobs.EPISODE plays one again
// npm run simulate -- gemini            on one provider: claude, responses, chat, gemini or mixed
// npm run simulate -- tries [FAULTS]    only runs that fail their checks and escalate
// npm run simulate -- plants            each planted bug, and the episode that catches it
import { join } from 'node:path';
import { createJiti } from 'jiti';
import { PLANTS } from './plants';

const [seed = '1', faults = '10000'] = process.argv.slice(2);

const OF_JOBS = seed.startsWith('jobs');

function load(plant) {
  const plain = createJiti(__filename);
  const transform = ({ source, ...options }) => {
    const hit = plant && options.filename === join(__dirname, '../..', plant.file);
    if (hit && !source.includes(plant.from)) throw new Error(`${plant.file} no longer has: ${plant.from}`);
    return {
      code: plain.transform({ ...options, source: hit ? source.replace(plant.from, plant.to) : source }),
    };
  };
  for (const file of Object.keys(plain.cache)) if (!file.includes('node_modules')) delete plain.cache[file];
  return createJiti(__filename, { transform, fsCache: false })(OF_JOBS ? './job' : './episode');
}

async function tryPlants() {
  let missed = 0;
  for (const plant of PLANTS) {
    const caught = ({ breaches }) =>
      breaches.find((breach) => breach.includes(` ${plant.promise}: ${plant.breach ?? ''}`));
    const total = await load(plant).simulate('1', Number(faults), caught);
    console.log(`${plant.bug}\n  ${caught(total) ?? 'NOT CAUGHT'}, after ${total.faults} faults`);
    if (!caught(total)) missed += 1;
  }
  return missed;
}

async function replay() {
  const { trace, breaches } = await new (load().Episode)(seed).play();
  console.log(trace.join('\n'));
  return breaches.size;
}

async function sweep() {
  const began = performance.now();
  const { struck, breaches, ...total } = await load().simulate(seed, Number(faults));
  const distinct = (part) => new Set([...struck.keys()].map((key) => key.split(' at ')[part])).size;
  const seconds = Math.round((performance.now() - began) / 1000);
  console.log({ seed, ...total, kinds: distinct(0), boundaries: distinct(1), seconds, breaches });
  if (breaches.length > 0) console.log(`To see one again: npm run simulate -- ${breaches[0].split(':')[0]}`);
  return breaches.length;
}

// An episode that deadlocks leaves the process with nothing to wait for.
process.exitCode = 1;
void (seed === 'plants' ? tryPlants : seed.includes('.') ? replay : sweep)().then((bad) =>
  process.exit(bad ? 1 : 0),
);
