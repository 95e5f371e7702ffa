// This rests on an option that Temporal's SDK does not publish, so an upgrade could drop it silently.
import { readFileSync } from 'node:fs';
import { run } from '../support/harness';

// Holds workflow code still once, as a suspended machine would, and fails the run if that was cut short.
const PAUSE = `{
  const all = Promise.all.bind(Promise);
  let pause = 'ahead';
  Promise.all = (promises) => {
    if (pause === 'begun') throw new Error('The pause was taken for a deadlock.');
    if (pause === 'ahead') {
      pause = 'begun';
      Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 6000);
      pause = 'over';
    }
    return all(promises);
  };
}`;

test('a worker that is paused in workflow code for over 5 s goes on', async () => {
  const bundle = readFileSync(require.resolve('../../dist/workflow-bundle.js'), 'utf8');
  const code = bundle.replace('\n', `\n${PAUSE}\n`);
  const { report, requests } = await run({
    script: [{ calls: [{ name: 'missing', input: {} }] }, 'Done.'],
    worker: { temporal: { workflowBundle: { code } } },
  });
  expect([report.status, report.text, requests.length]).toEqual(['answered', 'Done.', 2]);
});
