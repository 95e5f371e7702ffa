// npm run bench:guards: scores loop rules on the recorded runs in $LOOPFUSE_DATA/traces.
const { readdirSync } = require('node:fs');
const { join } = require('node:path');
const { audit } = require('../dist/src/audit/audit');
const { readRecords } = require('../dist/src/audit/records');
const { turnsOf } = require('../dist/src/audit/turns');
const { callFingerprint } = require('../dist/src/core/tools/calls');
const { DEFAULT_LOOP_RULES } = require('../dist/src/core/guard/rules');

const OFF = {
  ...Object.fromEntries(Object.keys(DEFAULT_LOOP_RULES).map((rule) => [rule, false])),
  exempt: [],
};
const only = (rules) => (turns) => audit(turns, { ...OFF, ...rules });

/** A rule of another product, which stops without warning when the calls so far end in a pattern. */
const endingIn = (fingerprint, matches) => (turns) => {
  let seen = [];
  const at = turns.findIndex(({ calls, afterPerson }) => {
    if (afterPerson) seen = [];
    return calls.some((call) => seen.push(fingerprint(call)) && matches(seen));
  });
  return { stoppedAtTurn: at + 1 || null };
};
const cycle = (seen, period, length) =>
  seen.length >= length && seen.slice(-length).every((item, at, tail) => item === tail[at % period]);

const RULES = {
  'The default': (turns) => audit(turns),
  '`repeat` alone': only({ repeat: 4 }),
  '`sameCall` alone': only({ sameCall: 4 }),
  '`sameResult` alone': only({ sameResult: 4 }),
  '5 identical calls in a row (after Cline)': endingIn(callFingerprint, (seen) => cycle(seen, 1, 5)),
  '4 identical calls and results in a row, or A-B three times (after OpenHands)': endingIn(
    (call) => callFingerprint(call) + call.result?.text,
    (seen) => cycle(seen, 1, 4) || cycle(seen, 2, 6),
  ),
};

async function load(folder) {
  const runs = [];
  for (const file of readdirSync(folder).filter((name) => name.endsWith('.jsonl.gz'))) {
    for await (const { record } of readRecords(join(folder, file))) {
      runs.push({
        source: record.source,
        good: record.outcome === 'success',
        capped: record.hitStepCap,
        turns: turnsOf(record),
      });
    }
  }
  return runs;
}

/** Whether a stopped run went on to make a call that it had not made before. */
function harmed({ turns, stoppedAtTurn }) {
  const callsOf = (some) => some.flatMap(({ calls }) => calls.map(callFingerprint));
  const made = new Set(callsOf(turns.slice(0, stoppedAtTurn)));
  return callsOf(turns.slice(stoppedAtTurn)).some((call) => !made.has(call));
}

function score(runs, rule) {
  const judged = runs.map((run) => ({ ...rule(run.turns), ...run, length: run.turns.length }));
  const [good, bad] = [judged.filter((run) => run.good), judged.filter((run) => !run.good)];
  const long = good.filter(({ length }) => length >= 30);
  const sum = (some, of) => some.reduce((total, run) => total + of(run), 0);
  const saved = (some) =>
    sum(some, (run) => run.length - (run.stoppedAtTurn ?? run.length)) / sum(some, (run) => run.length);
  return {
    stopped: good.filter((run) => run.stoppedAtTurn).length / good.length,
    harmed: good.filter((run) => run.stoppedAtTurn && harmed(run)).length / good.length,
    longStopped: long.filter((run) => run.stoppedAtTurn).length,
    long: long.length,
    warned: 'warnedAtTurn' in judged[0] ? good.filter((run) => run.warnedAtTurn).length / good.length : NaN,
    saved: saved(bad),
    savedInCapped: saved(bad.filter((run) => run.capped)),
  };
}

async function main() {
  if (!process.env.LOOPFUSE_DATA)
    return console.log('Skipped: set LOOPFUSE_DATA to a folder that holds traces/*.jsonl.gz.');
  const runs = await load(join(process.env.LOOPFUSE_DATA, 'traces'));
  const percent = (share, digits = 1) => (Number.isNaN(share) ? '-' : `${(share * 100).toFixed(digits)}%`);
  console.log(
    '| Rule | Source | Successes stopped | Harmed | Long ones stopped | Successes warned | Saved | Saved in capped runs |\n|---|---|---|---|---|---|---|---|',
  );
  for (const [name, rule] of Object.entries(RULES)) {
    for (const source of ['all', ...new Set(runs.map((run) => run.source))]) {
      const s = score(
        runs.filter((run) => source === 'all' || run.source === source),
        rule,
      );
      const cells = [
        percent(s.stopped, 2),
        percent(s.harmed, 2),
        `${s.longStopped} of ${s.long}`,
        percent(s.warned),
        percent(s.saved),
        percent(s.savedInCapped),
      ];
      console.log(`| ${source === 'all' ? name : ''} | ${source} | ${cells.join(' | ')} |`);
    }
  }
}

if (require.main === module) void main();
module.exports = { load, score };
