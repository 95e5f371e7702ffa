// Gives each record of a file to the reader of its format, and each turn that comes of it to the guard.
import { LRUCache } from 'lru-cache';
import { messageOf } from '../core/errors';
import { newJudge, NO_TURNS, withCost, withTurn, type Audit } from './audit';
import type { Copies } from './copies';
import type { Fields } from './fields';
import { claudeCode } from './formats/claude-code';
import { codex } from './formats/codex';
import type { Format } from './formats/format';
import { messageLines } from './formats/messages';
import { otlp } from './formats/otlp';
import { pi } from './formats/pi';
import { Recording, type RecordedTurn } from './recording';
import { readRecords } from './records';
import { readRun } from './turns';

const FORMATS = [otlp, codex, pi, claudeCode, messageLines];
/** How many runs may be interleaved in one file. */
const OPEN_RUNS = 200;

export interface AuditedRun {
  id: string;
  format: string;
  whole: Audit;
  /** Without the turns that an earlier run held too, as a resumed session does. */
  fresh: Audit;
}

export interface Findings {
  run(run: AuditedRun): void;
  problem(where: string, problem: string): void;
}

/** Throws if the file cannot be read to its end, after reporting the runs up to there. */
export async function auditFile(file: string, copies: Copies, findings: Findings): Promise<void> {
  const sessions = new Map<Format, ReturnType<typeof openSession>>();
  const attempt = (where: string, read: () => void) => {
    try {
      read();
    } catch (error) {
      findings.problem(where, messageOf(error));
    }
  };

  function read(record: Fields, where: string): void {
    const format = Array.isArray(record.messages) ? undefined : FORMATS.find((each) => each.claims(record));
    if (!format) return auditWhole(record, where, copies, findings);
    if (!sessions.has(format)) sessions.set(format, openSession(format, file, copies, findings));
    sessions.get(format)!.reader.read(record);
  }

  let isEmpty = true;
  try {
    for await (const entry of readRecords(file)) {
      isEmpty = false;
      if ('problem' in entry) findings.problem(entry.where, entry.problem);
      else attempt(entry.where, () => read(entry.record, entry.where));
    }
  } finally {
    for (const { reader, close } of sessions.values()) {
      attempt(file, () => reader.end?.());
      attempt(file, close);
    }
  }
  if (isEmpty) throw new Error('it is empty');
}

function auditWhole(record: Fields, where: string, copies: Copies, findings: Findings): void {
  const { turns, problem } = readRun(record);
  const id = typeof record.id === 'string' || typeof record.id === 'number' ? String(record.id) : where;
  const { run, take } = auditing(id, 'messages', copies);
  turns.forEach(take);
  if (problem) findings.problem(where, problem);
  findings.run(run);
}

/** The audit of one run, which takes its turns in order. */
function auditing(id: string, format: string, copies: Copies) {
  const run: AuditedRun = { id, format, whole: NO_TURNS, fresh: NO_TURNS };
  const judge = newJudge();
  const take = (turn: RecordedTurn) => {
    const verdict = judge(turn);
    const { isCopy, cost } = copies.meet(turn);
    run.whole = withTurn(run.whole, turn, verdict);
    run.fresh = isCopy ? withCost(run.fresh, cost, verdict) : withTurn(run.fresh, { ...turn, cost }, verdict);
  };
  return { run, take };
}

function openSession(format: Format, file: string, copies: Copies, findings: Findings) {
  const open = new LRUCache<string, { recording: Recording; run: AuditedRun }>({
    max: OPEN_RUNS,
    dispose({ recording, run }) {
      const problem = recording.end();
      if (problem) findings.problem(run.id, problem);
      if (run.whole.turns > 0) findings.run(run);
    },
  });

  function begin(id: string) {
    const { run, take } = auditing(id, format.name, copies);
    return { recording: new Recording(take), run };
  }

  const reader = format.reader((name) => {
    const id = name === undefined ? file : `${file}#${name}`;
    if (!open.has(id)) open.set(id, begin(id));
    return open.get(id)!.recording;
  });
  return { reader, close: () => open.clear() };
}
