// What a run knows of its files. The bytes are in chunks, and a snapshot counts only once it is in the run's state.

/** The files that a workspace began with. All runs that begin with the same files share one. */
export interface Base {
  tree: string;
  /** Tells this stored copy from one that is being erased. */
  copy: string;
  /** The sizes of its git pack, and of that pack's index. */
  bytes: { pack: number; idx: number };
}

export interface Snapshot {
  /** The run that owns the layers. A subagent that works on its parent's files adds to the parent's. */
  run: string;
  /** Tells the workspace from that of another run with the same id. */
  id: string;
  /** Absent if it began empty. */
  base?: Base;
  /** Git's hash of the files. */
  tree: string;
  /** The newest layer. Each holds what one call added, and names those before it. */
  layer?: string;
  /** How many commands have run. A worker that missed one lacks whatever ignored files it made. */
  commands: number;
  /** There were ignored files after a command, which no layer holds. */
  ignored?: true;
}

export const EMPTY_TREE = '4b825dc642cb6eb9a060e54bf8d69288fbee4904';

const MB = 1024 * 1024;

/** Ignored files count towards none of these. */
export const WORKSPACE_LIMITS = {
  files: 200_000,
  fromBytes: 1024 * MB,
  /** Of the files that one call adds or changes. */
  callBytes: 256 * MB,
  /** Of all layers, which are compressed. */
  layerBytes: 1024 * MB,
  setupMs: 1_200_000,
  /** For any one run of git, such as that which fetches `from`. */
  gitMs: 600_000,
};

/** What a call may take beyond its tool's timeout: a restore, `setup`, and the commit. */
export const WORKSPACE_SLACK_MS = 3_600_000;
