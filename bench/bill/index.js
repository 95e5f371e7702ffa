// npm run bench:bill -- [support|long|tools|tasks]...: what the same work costs on loopfuse and on its peers.
const { BILLED } = require('../lineup');
const { runProgram } = require('../rig/cleanup');
const { table } = require('../rig/report');
const { install } = require('../rig/tools');
const { SECTIONS } = require('./sections');

const MOST_ABOVE_BEST_PEER = 1.02;

const dollars = (bill) => (bill ? `$${bill.usd.toPrecision(4)}` : '-');

function toBestPeer({ loopfuse, ...peers }) {
  return loopfuse.usd / Math.min(...Object.values(peers).map(({ usd }) => usd));
}

async function main() {
  const names = process.argv.length > 2 ? process.argv.slice(2) : Object.keys(SECTIONS);
  const unknown = names.find((name) => !Object.hasOwn(SECTIONS, name));
  if (unknown)
    throw new Error(`There is no workload "${unknown}". They are: ${Object.keys(SECTIONS).join(', ')}.`);
  install();

  const [rows, ratios] = [[], []];
  for (const name of names) {
    const section = await SECTIONS[name]();
    rows.push(...Object.entries(section.bills));
    ratios.push(...section.ratios);
  }
  const worst = Math.max(...rows.map(([, bills]) => toBestPeer(bills)));
  ratios.push({ name: 'loopfuse to the best peer, at worst', value: worst, most: MOST_ABOVE_BEST_PEER });
  if (ratios.some(isMissed)) process.exitCode = 1;
  console.log(`${billTable(rows)}\n\n${ratioTable(ratios)}`);
}

const isMissed = ({ value, most = Infinity }) => value > most;

const billTable = (rows) =>
  table(
    ['Workload', ...Object.values(BILLED).map(({ name }) => name), 'loopfuse to the best peer'],
    rows.map(([name, bills]) => [
      name,
      ...Object.keys(BILLED).map((key) => dollars(bills[key])),
      toBestPeer(bills).toFixed(3),
    ]),
  );

const ratioTable = (ratios) =>
  table(
    ['Ratio', 'Measured', 'Target'],
    ratios.map((ratio) => [
      ratio.name,
      ratio.value.toFixed(3),
      ratio.most ? `at most ${ratio.most}: ${isMissed(ratio) ? 'MISSED' : 'met'}` : '-',
    ]),
  );

runProgram(main);
