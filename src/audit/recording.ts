// The one shape that every format is read into. It holds only the latest turns, so a run can be of any length.
import { LRUCache } from 'lru-cache';
import type { Observation, Period } from '../core/guard/observation';
import type { Cost } from './cost';

export interface RecordedResult {
  status: Observation['status'];
  text: string;
}

export interface RecordedCall {
  id?: unknown;
  name: string;
  input: unknown;
  result?: RecordedResult;
  /** Whether it really waited, if the record says. */
  waited?: boolean;
}

/** What comes before a turn. */
interface Position {
  /** The number of the turn before it, which on a new branch is not the latest. */
  follows?: number;
  afterPerson: boolean;
  afterCompaction?: boolean;
}

/** What one request cost. A copy of it shares at least one key. */
export interface Charge {
  keys: string[];
  cost: Cost;
}

export interface RecordedTurn extends Position {
  calls: RecordedCall[];
  /** Joins the pieces of one reply. */
  key?: string;
  /** Each is the same in every copy of this turn, and in no other turn. */
  ids: string[];
  cost?: Cost;
  /** The parts of its cost, in a format that copies usage apart from turns. */
  charges?: Charge[];
  /** A hash of what was asked and said, for a format whose charges have no ids. */
  gist?: string;
  /** When the run took place, if the record says. */
  period?: Period;
}

/** A result, or a further piece of a reply, may come this many turns late. */
const OPEN_TURNS = 32;
/** A branch that starts further back than this many lines is read as going on from the line before it. */
const MARKS = 2000;

export const resultOf = (text: string, failed: boolean): RecordedResult => ({
  status: failed ? 'error' : 'ok',
  text,
});

/** For formats that have no flag for an error, only the custom of saying so first. */
export const unflaggedResult = (text: string): RecordedResult =>
  resultOf(text, /^\W{0,4}error\b/i.test(text));

export class Recording {
  turns = 0;
  private readonly open: RecordedTurn[] = [];
  private current?: RecordedTurn;
  private position: Position = { afterPerson: false };
  private marks?: LRUCache<string, Position>;
  private readonly pairing = { firstCallAt: Infinity, paired: 0, strays: 0 };

  constructor(private readonly onTurn: (turn: RecordedTurn) => void) {}

  /** The turn that is being read. */
  get turn(): RecordedTurn {
    return this.current ?? this.reply();
  }

  person(): void {
    this.position = { ...this.position, afterPerson: true };
  }

  compaction(): void {
    this.position = { ...this.position, afterCompaction: true };
  }

  /** Begins a turn, or goes on with the open turn that has this key. */
  reply(key?: string): RecordedTurn {
    let at = key === undefined ? -1 : this.open.findLastIndex((turn) => turn.key === key);
    if (at === -1) {
      if (this.open.length === OPEN_TURNS) this.onTurn(this.open.shift()!);
      at = this.open.push({ ...this.position, calls: [], ids: [], key }) - 1;
      this.turns += 1;
    }
    this.position = { follows: this.turns - (this.open.length - 1 - at), afterPerson: false };
    return (this.current = this.open[at]!);
  }

  call(id: unknown, name: unknown, input: unknown): void {
    const { calls } = this.turn;
    if (typeof name !== 'string') throw new Error(`a tool call in turn ${this.turns} has no name`);
    calls.push({ id, name, input });
    this.pairing.firstCallAt = Math.min(this.pairing.firstCallAt, this.turns);
  }

  result(id: unknown, result: RecordedResult): void {
    const isAsked = (call: RecordedCall) => call.id === id;
    const asked = this.open.findLast(({ calls }) => calls.some(isAsked))?.calls.filter(isAsked) ?? [];
    const unanswered = asked.find((call) => !call.result);
    if (unanswered) unanswered.result = result;
    if (asked.length > 0) this.pairing.paired += 1;
    // A history that was trimmed may open with the result of a call that it no longer holds.
    else if (this.turns > 0) this.pairing.strays += 1;
  }

  /** Reads one line of a session that is a tree, as following its parent. */
  node(id: unknown, parent: unknown, read: () => void): void {
    this.marks ??= new LRUCache({ max: MARKS });
    if (typeof parent === 'string') this.position = this.marks.get(parent) ?? this.position;
    read();
    if (typeof id === 'string') this.marks.set(id, this.position);
  }

  /** Hands over the last turns. Returns what is wrong with the run as a whole, if anything is. */
  end(): string | undefined {
    for (const turn of this.open.splice(0)) this.onTurn(turn);
    const { firstCallAt, paired, strays } = this.pairing;
    // The calls of the last turn may still be running.
    if (paired === 0 && firstCallAt < this.turns) return 'no tool call could be paired with a result';
    return strays > 0 ? `no call was found for ${strays} of its tool results` : undefined;
  }
}
