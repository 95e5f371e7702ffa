// Tries what a later release might do to the rulebook on the histories that earlier releases stored.
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { Worker } from '@temporalio/worker';
import { ROOT } from '../support/harness';
import { kept, versions } from '../support/releases';

/** The workflow bundle, with some code added once the rulebooks are defined. */
function bundleWith(code) {
  const bundle = readFileSync(join(ROOT, 'dist/workflow-bundle.js'), 'utf8');
  const place = /^exports\.RULEBOOKS = \[.*\];$/m;
  expect(bundle).toMatch(place);
  return { code: bundle.replace(place, (line) => `${line} ${code}`) };
}

// Longer sentences, other masks and lower thresholds.
const CHANGED = `((book) => {
  const reworded = (value) =>
    typeof value === 'string' ? value + ' Really.'
    : typeof value === 'function' ? (...args) => reworded(value(...args))
    : Object.fromEntries(Object.entries(value).map(([key, part]) => [key, reworded(part)]));
  return { ...book, says: reworded(book.says), guard: { ...book.guard, volatile: /\\w+/g }, replies: { strikes: 1, repairs: 0 } };
})`.replaceAll('\n', ' ');

/** The runs whose course a rulebook's words decide. upgrades.test.ts replays all the others. */
const SENSITIVE = ['notes-just-fit', 'awkward', 'typed'];
const stored = versions
  .flatMap((version) => JSON.parse(kept(version, 'histories.json.gz')))
  .filter(({ workflowId }) => SENSITIVE.includes(workflowId));

async function failingReplays(workflowBundle) {
  const failing = [];
  for await (const { workflowId, error } of Worker.runReplayHistories({ workflowBundle }, stored))
    if (error) failing.push(workflowId);
  return failing;
}

test('a new version with reworded messages and other thresholds leaves stored histories replaying', async () => {
  expect(
    await failingReplays(bundleWith(`exports.RULEBOOKS.push(${CHANGED}(exports.RULEBOOKS.at(-1)));`)),
  ).toEqual([]);
});

test('the same change to a released version would not', async () => {
  const failing = await failingReplays(
    bundleWith(`exports.RULEBOOKS[0] = ${CHANGED}(exports.RULEBOOKS[0]);`),
  );
  expect(failing).toEqual(expect.arrayContaining(SENSITIVE));
});
