import { audit as auditRun, type Audit } from '../../src/audit/audit';
import { readRecords } from '../../src/audit/records';
import { turnsOf } from '../../src/audit/turns';
import { messageOf } from '../../src/core/errors';
import { oneLine, plural } from '../../src/core/text';
import type { CommonFlags } from '../flags';
import { EXIT, print, printJson, tell } from '../terminal';

export default async function audit(files: string[], { json }: CommonFlags): Promise<number> {
  const total = { runs: 0, warned: 0, stopped: 0, saved: 0 };
  let code = 0;
  const complain = (where: string, problem: string, exit: number) => {
    tell(`Cannot read ${where}: ${oneLine(problem, 300)}.`);
    code = Math.max(code, exit);
  };

  function report(id: string, outcome: Audit) {
    const { turns, warnedAtTurn, stoppedAtTurn } = outcome;
    total.runs += 1;
    total.warned += warnedAtTurn ? 1 : 0;
    total.stopped += stoppedAtTurn ? 1 : 0;
    total.saved += turns - (stoppedAtTurn ?? turns);
    const stop = stoppedAtTurn ? `, stopped at ${stoppedAtTurn}` : '';
    if (json) printJson({ id, ...outcome });
    else if (warnedAtTurn)
      print(
        `${oneLine(id, 200)}: warned at turn ${warnedAtTurn}${stop} of ${turns} (${outcome.rule}: ${oneLine(outcome.message ?? '', 200)})`,
      );
  }

  for (const file of files) {
    let entries = 0;
    try {
      for await (const entry of readRecords(file)) {
        entries += 1;
        try {
          if ('problem' in entry) throw new Error(entry.problem);
          const { id } = entry.record;
          report(
            typeof id === 'string' || typeof id === 'number' ? String(id) : entry.where,
            auditRun(turnsOf(entry.record)),
          );
        } catch (error) {
          complain(entry.where, messageOf(error), EXIT.failed);
        }
      }
      if (entries === 0) complain(file, 'it is empty', EXIT.usage);
    } catch (error) {
      complain(
        file,
        messageOf(error).replace(
          'maximum buffer reached',
          `the run after number ${entries} is over the limit of 50 MB`,
        ),
        EXIT.usage,
      );
    }
  }
  if (!json)
    print(
      `${plural(total.runs, 'run')}: ${total.warned} warned, ${total.stopped} stopped, ${plural(total.saved, 'turn')} saved.`,
    );
  return code;
}
