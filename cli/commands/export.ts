import { attachmentsIn } from '../../src/core/conversation/attachments';
import { textOf } from '../../src/core/conversation/messages';
import type { RunVars } from '../../src/core/run/vars';
import type { RunExport } from '../../src/history/export';
import { readRun } from '../../src/history/runs';
import type { Case } from '../cases';
import type { CommonFlags } from '../flags';
import { openSession } from '../session';
import { colors, print, tell, toJson } from '../terminal';

export default async function exportRun(
  id: string,
  flags: CommonFlags & { case?: boolean; turn?: number },
): Promise<void> {
  const { client, store } = await openSession(flags);
  const exported = await client.export(id, { turn: flags.turn });
  if (!flags.case) return print(toJson(exported, 2));
  const { state } = await readRun(store, id, { text: false });
  print(toJson(caseFrom(exported, state?.vars), 2));
  if ((state?.message?.number ?? 1) > 1)
    tell("The case has only the conversation's first message.", colors.yellow);
  if (attachmentsIn(exported.messages.slice(0, 1)).length > 0)
    tell("The case has the task's text, without its attachments.", colors.yellow);
}

/** The mended agent must answer, in no more than the stuck run took. */
function caseFrom({ messages, report }: RunExport, vars?: RunVars): Case {
  const { id, agent, turns, toolCalls, spend } = report;
  return {
    name: id,
    agent,
    task: textOf(messages[0]?.content),
    vars: (vars?.given ?? vars?.value) as Case['vars'],
    expect: {
      status: 'answered',
      maxTurns: Math.max(turns, 1),
      maxToolCalls: toolCalls,
      maxUsd: spend.limitUsd,
    },
  };
}
