// Reads a record that holds a whole run: a list of messages, or an export.
import { messageOf } from '../core/errors';
import { isRecord } from '../core/json';
import { resultIn } from '../core/run/upgrade';
import { wasSeen } from '../core/transcript/authors';
import { fieldsOf, shapeOf, type Fields } from './fields';
import { NoRole, readMessage } from './formats/messages';
import { Recording, type RecordedTurn } from './recording';

/** Throws if the record is no transcript. A `problem` is with a run that could be read nonetheless. */
export function readRun(record: Fields): { turns: RecordedTurn[]; problem?: string } {
  if (!Array.isArray(record.messages))
    throw new Error(
      `it has ${shapeOf(record)}, but no "messages" list, and is no line of a known session format`,
    );
  const turns: RecordedTurn[] = [];
  const run = new Recording((turn) => turns.push(turn));
  let problem = record.messages.length === 0 ? 'it has no messages' : undefined;
  for (const [at, message] of record.messages.entries()) {
    try {
      readMessage(message, run);
    } catch (error) {
      problem ??= `in message ${at + 1}, ${messageOf(error)}`;
      // Without its roles, nothing can be said of a run.
      if (error instanceof NoRole) throw new Error(problem, { cause: error });
    }
  }
  const unpaired = run.end();
  const exported = isRecord(record.report) && 'version' in record;
  return { turns: exported ? asLive(turns, fieldsOf(record.timing)) : turns, problem: problem ?? unpaired };
}

export const turnsOf = (record: Fields): RecordedTurn[] => readRun(record).turns;

/** An export has results as the model read them, and says which calls waited and when the run took place. */
function asLive(turns: RecordedTurn[], { waits, from, to }: Fields): RecordedTurn[] {
  return turns.map((turn) => ({
    ...turn,
    ...(typeof from === 'number' && typeof to === 'number' && { period: { from, to } }),
    calls: turn.calls.map((call) => ({
      ...call,
      result: call.result && asSeen(call.result.text),
      ...(Array.isArray(waits) && { waited: waits.includes(call.id) }),
    })),
  }));
}

function asSeen(sent: string) {
  const facts = resultIn(sent);
  return wasSeen(facts) ? { status: facts.status, text: sent.slice(...facts.at) } : undefined;
}
