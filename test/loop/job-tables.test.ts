import { join } from 'node:path';
import { z } from 'zod';
import { readItemFile } from '../../cli/job/file';
import { finishJob } from '../../cli/job/render';
import { checkJob, startJob } from '../../src/client/job/start';
import { waitForJob } from '../../src/client/job/wait';
import { scratch } from '../support/basics';
import { call, serving, tool } from '../support/in-process';

test("a worker that alone has the schema reads numbers by their column, and refuses by the file's row", () => {
  const look = tool();
  const script = ({ turn }) => (turn === 1 ? call('look') : 'Done.');
  const vars = z.object({ price: z.number() });
  return serving({ script, vars, tools: { look } }, async ({ agent, model, world: { store } }) => {
    async function map(content) {
      const { items, origin } = await readItemFile(join(scratch({ 't.csv': content }), 't.csv'));
      await startJob(store, await checkJob(agent.name, items, { id: 'job', limits: { usd: 5 } }, origin));
      return waitForJob(store, 'job');
    }
    const refused = await map('May\ntask;price\nA;3.750\n\nB;ask Bo\nC;9,40\n');
    expect(refused.report.message).toContain('row 5 (item 2): the column "price" has "ask Bo"');
    const stderr = jest.spyOn(process.stderr, 'write').mockReturnValue(true);
    expect(await finishJob(store, refused, {}).finally(() => stderr.mockRestore())).toBe(2);
    expect(model.requests).toEqual([]);

    await map('task;price\nA;3.750\nC;9,40\n');
    expect(look.runs.map(({ vars }) => vars.price).sort()).toEqual([3750, 9.4]);
  });
});
