import { textOf } from '../../src/core/conversation/messages';
import type { RunExport } from '../../src/history/export';
import type { Case } from '../cases';
import type { CommonFlags } from '../flags';
import { openSession } from '../session';
import { print, toJson } from '../terminal';

export default async function exportRun(id: string, flags: CommonFlags & { case?: boolean }): Promise<void> {
  const { client } = await openSession(flags);
  const exported = await client.export(id);
  print(toJson(flags.case ? caseFrom(exported) : exported, 2));
}

/** The mended agent must answer, in no more than the stuck run took. */
function caseFrom({ messages, report }: RunExport): Case {
  const { id, agent, turns, toolCalls, spend } = report;
  return {
    name: id,
    agent,
    task: textOf(messages[0]?.content),
    expect: {
      status: 'answered',
      maxTurns: Math.max(turns, 1),
      maxToolCalls: toolCalls,
      maxUsd: spend.limitUsd,
    },
  };
}
