import { randomBytes, randomUUID } from 'node:crypto';
import { existsSync, readdirSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { msToTs } from '@temporalio/common';
import { loopfuse, project, start, withModel } from '../support/cli';
import { rawHistory, ROOT, scratch, temporal, until } from '../support/harness';
import { bubblewrap } from '../support/programs';
import { bash, byTurn, contentsOf, folderOf, git, write } from '../support/workspaces';

const script = byTurn(
  write('log', 'one\n'),
  bash(String.raw`echo $TOKEN; rm old; printf '\0\377' > binary; chmod +x binary`),
  bash('echo two >> log; touch busy; until [ -z "$HANGS" ]; do sleep 1; done; rm busy'),
);

(bubblewrap ? test : test.skip)(
  'files outlast a worker and its disk, are read with none, and are deleted',
  () =>
    withModel({ script }, async (model) => {
      const [from, TOKEN, namespace] = [folderOf({ old: 'old\n' }), randomUUID(), `files-${randomUUID()}`];
      const cwd = project({
        'a.js': `const { FROM: from, TOKEN, HANGS } = process.env;
        module.exports = { name: 'coder', model: 'claude-sonnet-5-6', workspace: { from, env: { TOKEN, HANGS } } };`,
      });
      const { workflowService } = temporal;
      await workflowService.registerNamespace({ namespace, workflowExecutionRetentionPeriod: msToTs('1d') });
      const env = {
        TEMPORAL_NAMESPACE: namespace,
        PAYLOAD_KEY: randomBytes(32).toString('hex'),
        LOOPFUSE_DATA_CONVERTER: join(ROOT, 'examples/encryption.ts'),
      };
      const run = (TMPDIR, HANGS) =>
        start(['run', 'Go.', '--agent', 'a.js', '--id', 'job', '--json'], {
          model,
          cwd,
          env: { ...env, FROM: from, TOKEN, TMPDIR, HANGS },
        });
      const [lost, disk, out] = [scratch(), scratch(), scratch()];
      const first = run(lost, 'yes');
      await until(() => readdirSync(lost).some((name) => existsSync(join(lost, name, 'files/busy')))).finally(
        () => (first.child.kill('SIGKILL'), first.done),
      );
      rmSync(lost, { recursive: true });

      expect((await run(disk, '').done).json).toMatchObject({ status: 'answered' });
      expect(readdirSync(disk).filter((name) => name.includes('workspace'))).toEqual([]);
      expect(JSON.stringify(model.requests.at(-1).body)).not.toContain(TOKEN);
      const [listed, patch] = await Promise.all([
        loopfuse(['files', 'job', '--turn', '2'], { env }),
        loopfuse(['files', 'job', '--diff', '--out', out], { env }),
      ]);
      expect(listed.stdout).toBe('added   binary (binary, executable)\nadded   log\ndeleted old\n');
      expect(contentsOf(out)).toEqual({ log: 'one\ntwo\n', binary: '(executable) \0\xff' });
      git(from, 'apply', patch.stdout);
      expect(contentsOf(from)).toEqual(contentsOf(out));

      const chunks = async () =>
        (await workflowService.listWorkflowExecutions({ namespace, query: "WorkflowType = 'loopfuseFile'" }))
          .executions;
      const stored = await Promise.all(
        (await chunks()).map((it) => rawHistory(it.execution.workflowId, namespace)),
      );
      expect(stored.length).toBeGreaterThan(4);
      expect(stored.filter((chunk) => chunk.includes('PACK\0\0\0'))).toEqual([]);
      expect((await loopfuse(['delete', 'job'], { env })).code).toBe(0);
      await until(async () => (await chunks()).length === 0);
    }),
);
