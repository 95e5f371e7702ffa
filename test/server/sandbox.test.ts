import { once } from 'node:events';
import { existsSync } from 'node:fs';
import { createServer } from 'node:http';
import { join } from 'node:path';
import { Workspaces } from '../../activities/workspace/workspaces';
import { call, client, rawHistory, resultsIn, scratch, serving } from '../support/harness';
import { bubblewrap } from '../support/programs';
import { bash, byTurn } from '../support/workspaces';

(bubblewrap ? test : test.skip)(
  "a run cannot get at a secret, another run's file, the worker's variables or a server, and goes on",
  async () => {
    const secret = join(scratch({ secret: 'planted-1' }), 'secret');
    process.env.OF_THE_WORKER = 'planted-2';
    let connections = 0;
    const server = createServer((_, response) => response.end('planted-3')).on(
      'connection',
      () => connections++,
    );
    await once(server.listen(0, '127.0.0.1'), 'listening');
    const roots = [];
    const { visit } = Workspaces.prototype;
    const spy = jest
      .spyOn(Workspaces.prototype, 'visit')
      .mockImplementation(function (host, workspace, setsUp, work) {
        return visit.call(
          this,
          host,
          workspace,
          setsUp,
          (given) => (roots.push(given.folder.root), work(given)),
        );
      });

    let theirs;
    const tries = () => [
      bash(`cat ${secret} ${theirs}; ln -s ${secret} one; ln -s ${theirs} two; cat one two`),
      bash(`printenv OF_THE_WORKER || grep -a OF_THE_ /proc/*/environ`),
      bash(`exec 3<>/dev/tcp/127.0.0.1/${server.address().port}`),
      ...[secret, theirs, 'one', 'two', '/proc/self/environ'].map((file_path) => call('read', { file_path })),
      call('grep', { pattern: 'plante.', path: theirs }),
    ];
    const script = async (cue) => {
      if (JSON.stringify(cue.request.messages[0]).includes('Try.'))
        return byTurn(...tries(), bash('seq 20000'))(cue);
      if (cue.request.messages.length === 1) return bash('echo planted-4 >theirs');
      // The other run begins while this one still has its folder.
      theirs = join(roots.at(-1), 'theirs');
      expect(existsSync(theirs)).toBe(true);
      second = await client.run(served, 'Try.');
      return 'Done.';
    };
    let served, second;
    try {
      await serving({ workspace: true, script }, async ({ agent, model }) => {
        served = agent;
        await client.run(agent, 'Write.');
        expect(second).toMatchObject({ status: 'answered', text: 'Done.' });
        const requests = model.requests.filter((it) => JSON.stringify(it.body.messages[0]).includes('Try.'));
        const results = requests.slice(1).flatMap(resultsIn);
        expect(results).toEqual([
          ...Array(3).fill(expect.stringMatching(/\[Exit code 1]/)),
          ...Array(6).fill(expect.stringMatching(/^error: validation.*outside the workspace/s)),
          expect.stringContaining('read_result'),
        ]);
        expect(JSON.stringify(requests) + (await rawHistory(second.id))).not.toMatch(/planted-\d/);
        expect(connections).toBe(0);
      });
    } finally {
      spy.mockRestore();
      server.close();
      delete process.env.OF_THE_WORKER;
    }
  },
);
