import type { ListOptions } from '../../src/client/list';
import type { ResumeOptions } from '../../src/client/resume';
import { resumeEach, selectToResume } from '../../src/client/resume-all';
import { UsageError } from '../../src/core/errors';
import { oneLine, plural } from '../../src/core/text';
import { readRunOrJob } from '../../src/history/job/jobs';
import { AGENT_FILE, type CommonFlags } from '../input/flags';
import { colors, EXIT, print, printJson, tell, typable } from '../output/terminal';
import { openSession } from '../session';

const UNREADABLE = 'It cannot be decoded: pass its payload codec with --data-converter FILE.';

export async function resumeAll(flags: CommonFlags & ListOptions, options: ResumeOptions): Promise<number> {
  if (flags.agent && AGENT_FILE.test(flags.agent))
    throw new UsageError(
      "With --all, --agent takes an agent's name, not its file. Its workers run what is resumed.",
    );
  const { store } = await openSession(flags);
  const resumed: string[] = [];
  const notResumed: { id: string; why: string }[] = [];
  function passOver(id: string, why: string) {
    notResumed.push({ id, why });
    tell(typable(why), colors.yellow);
  }

  const selected = await selectToResume(store, {
    ...flags,
    onUnreadable: (id) => passOver(id, `Cannot resume "${id}". ${UNREADABLE}`),
  });
  tell(selected.length === 0 ? 'No run matches.' : `Will resume ${plural(selected.length, 'run')}:`);
  for (const { run } of selected)
    tell(`  ${oneLine(run.id, 200)}  ${run.status}${run.reason ? `: ${run.reason}` : ''}`);

  const oneOfEachAgent = new Map<string, string>();
  for await (const { run, why } of resumeEach(store, selected, options)) {
    if (why !== undefined) {
      passOver(run.id, why);
      continue;
    }
    resumed.push(run.id);
    oneOfEachAgent.set(run.agent, run.id);
    if (!flags.json) print(`Resumed ${oneLine(run.id, 200)}`);
  }
  if (flags.json) printJson({ resumed, notResumed });
  const total = resumed.length + notResumed.length;
  if (total > 0) tell(`Resumed ${resumed.length} of ${plural(total, 'run')}.`);
  for (const id of oneOfEachAgent.values()) {
    const view = await readRunOrJob(store, id, { text: false }).catch(() => undefined);
    if (view?.noWorker) tell(typable(view.report.message), colors.yellow);
  }
  return notResumed.length > 0 ? EXIT.failed : 0;
}
