// What the server sends to the pages. All of it is JSON.
import type { Labels } from '../core/run/labels';
import type { Report } from '../core/run/report';

export type Right = 'decide' | 'operate';

export interface Viewer {
  by: string;
  /** Undefined for someone who sees every run. */
  labels?: Labels;
  may: Right[];
}

export type Tone = 'good' | 'held' | 'bad';

export type Part =
  | { kind: 'text'; text: string }
  | { kind: 'folded'; title: string; text: string }
  /** A stored file has `sha256`. `data` is its base64, where the page itself holds it. `url` is never fetched. */
  | {
      kind: 'file';
      name: string;
      isImage: boolean;
      mediaType?: string;
      bytes?: number;
      sha256?: string;
      data?: string;
      url?: string;
    };

export interface Outcome {
  label: string;
  tone: Tone;
  text: string;
  /** What loopfuse told the model to do next. */
  advice?: string;
  /** What loopfuse added, such as the guard's warning. */
  notes: string[];
}

export interface Call {
  /** The name that people decide it by, such as call-3-1. */
  id: string;
  tool: string;
  input: unknown;
  /** What it ran with, where that is not what the model asked for. */
  ranWith?: unknown;
  subagent?: string;
  /** Decisions of people, and attempts that failed. */
  remarks: string[];
  /** `sameAs` is the first turn in which the same tool gave the same result. */
  result?: Outcome & { files: Part[]; elapsedMs?: number; stack?: string; sameAs?: number };
  whyNoResult?: string;
}

export interface FileDiff {
  path: string;
  status: 'added' | 'changed' | 'deleted';
  kind?: 'link' | 'binary' | 'executable';
  /** Counts of lines. */
  added: number;
  removed: number;
  /** A unified diff, without its header. */
  hunks: string;
  isCut: boolean;
}

export interface Turn {
  kind: 'turn';
  turn: number;
  purpose?: 'summary' | 'wrap-up';
  model: string;
  parts: Part[];
  calls: Call[];
  /** Of the workspace. `files` may be fewer than `count`. */
  changes?: { count: number; files: FileDiff[] };
  /** Undefined when its bill is unknown. */
  bill?: { usd: number; input: number; cached: number; output: number };
  elapsedMs: number;
  cited: boolean;
  discarded?: 'discarded' | 'cut off and discarded';
}

/** One thing that happened. `pages/run/story.tsx` draws each kind. */
export type Entry = Turn | { kind: 'message'; parts: Part[] } | { kind: 'event'; text: string; tone?: Tone };

export type Relative = Pick<Report, 'id' | 'status' | 'reason' | 'turns' | 'spend' | 'forkOf'>;

export interface RunPage {
  report: Report;
  kind: 'run' | 'conversation' | 'job';
  hasBegun: boolean;
  /** Its workflow is open, as that of an idle conversation is. */
  isAlive: boolean;
  /** False when retention has deleted its start. */
  whole: boolean;
  task?: string;
  startedAt?: string;
  parent?: string;
  instructions?: string;
  tools: { name: string; description?: string }[];
  /** The tools that it can search for. */
  deferred: string[];
  entries: Entry[];
  /** The spend so far, by turn, and the turns to mark on it. */
  plot: { points: [turn: number, usd: number][]; warned: number[]; compacted: number[] };
  subagents: Relative[];
  forks: Relative[];
}

export interface LiveRunPage extends RunPage {
  /** Changes whenever the run does. */
  version: string;
  temporalUrl?: string;
}

/** What a page that is saved as a file says in place of buttons. */
export interface Commands {
  /** Each is a sentence that ends with a colon and a command. */
  next: string[];
  fork: (turn: number) => string;
}

/** The body of every answer that is not a success. */
export interface Trouble {
  code: 'forbidden' | 'missing' | 'refused' | 'lost' | 'unreachable' | 'broken';
  message: string;
}
