// What a store keeps of an execution. Only the stores and the journal see these: readers get `events.ts`.

export type Lazy<T = unknown> = () => Promise<T>;

export interface StartEntry {
  kind: 'start';
  input: Lazy;
  /** Differs from the execution's own id after a reset. */
  originalId?: string;
  previousId?: string;
  attempt: number;
}

export interface EndEntry {
  kind: 'end';
  /** The execution that a rollover began. */
  nextId?: string;
  failure?: { message: string; report: Lazy };
}

export type Fact =
  | StartEntry
  | { kind: 'activity'; key: number; name: string; activityId: string; input: Lazy }
  | { kind: 'result'; key: number; output: (activityId: string) => Promise<unknown> }
  | { kind: 'signal'; name: string; input: Lazy }
  | { kind: 'memo'; fields: Record<string, Lazy | undefined> }
  | EndEntry;

/** `at` grows with each entry of an execution, from 1, and may skip. */
export interface Placed {
  at: number;
  /** When it was written, by the server's clock. */
  time: number;
}

export type Entry = Fact & Placed;
export type Scheduled = Extract<Entry, { kind: 'activity' }>;
export type Result = Extract<Entry, { kind: 'result' }>;

export interface FollowOptions {
  /** Go on until the run ends. */
  follow?: boolean;
  signal?: AbortSignal;
}

export interface Entries {
  /** With `follow`, it waits for more until the execution closes. */
  forwards(options?: FollowOptions): AsyncIterable<Entry>;
  backwards(): AsyncIterable<Entry>;
}
