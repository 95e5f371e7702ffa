/** Where a command finds its files, on every worker. */
export const WORKSPACE = '/workspace';

export const MB = 1024 * 1024;

export const LIMITS = {
  /** Linux passes at most 128 KB in one argument. */
  commandBytes: 120 * 1024,
  /** Of longer output, the start and the end are kept. */
  keptBytes: 2 * MB,
  outputBytes: 256 * MB,
  processes: 512,
  memoryBytes: 8192 * MB,
  diskBytes: 8192 * MB,
  temporaryBytes: 4096 * MB,
};

export type Limits = typeof LIMITS;

export const COMMAND_MS = 300_000;

export interface SandboxSettings {
  /** The workspace's folder on this machine. */
  root: string;
  /** The hosts that may be reached, as `parseHost` reads them. */
  network?: readonly string[];
  env?: Readonly<Record<string, string>>;
  /** More to be seen: from a path in the sandbox, such as `/skills/pdf`, to the one on this machine. */
  readOnly?: Readonly<Record<string, string>>;
  /** Files, relative to the root, that a command can neither read nor change. */
  hidden?: readonly string[];
  /** With false, a command runs in `root` itself, and `network`, `readOnly` and `hidden` do not bind it. */
  sandbox?: boolean;
  timeoutMs?: number;
  limits?: Partial<Limits>;
  signal?: AbortSignal;
}

export type Exceeded = 'time' | 'output' | 'processes' | 'memory' | 'disk';

export interface CommandResult {
  /** Both streams, in the order in which they were written. */
  output: string;
  /** Whether the middle of the output is left out. */
  isCut: boolean;
  /** As a shell gives it: 128 and the signal's number, if a signal ended the command. */
  exitCode: number;
  /** The limit at which the command was stopped. */
  exceeded?: Exceeded;
  /** Each HOST:PORT that it asked for in vain. */
  refused: string[];
}
