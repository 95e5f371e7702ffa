// npm run bench -- [--rounds N] [--turns N] [--only speed|faults]: loopfuse beside its peers.
const { parseArgs } = require('node:util');
const { faults } = require('./faults');
const { runProgram } = require('./rig/cleanup');
const { environment } = require('./rig/report');
const { install } = require('./rig/tools');
const { speed } = require('./speed');

const SECTIONS = { speed, faults };

function options() {
  const { values } = parseArgs({
    options: {
      rounds: { type: 'string', default: '3' },
      turns: { type: 'string', default: '140' },
      only: { type: 'string' },
    },
  });
  const [rounds, turns, only] = [Number(values.rounds), Number(values.turns), values.only];
  if (![rounds, turns].every((count) => Number.isInteger(count) && count > 0))
    throw new Error('--rounds and --turns take a whole number above 0.');
  if (only && !Object.hasOwn(SECTIONS, only)) throw new Error('--only takes speed or faults.');
  return { rounds, turns, only };
}

async function main() {
  const { only, ...size } = options();
  install();
  console.log(await environment());
  for (const section of only ? [only] : Object.keys(SECTIONS))
    console.log(`\n${await SECTIONS[section](size)}`);
}

runProgram(main);
