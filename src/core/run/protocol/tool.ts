// One attempt at a tool call, and what comes of it.
import type { ToolCall } from '../../tools/calls';
import type { SideEffect } from '../../tools/effects';
import type { ForkRules } from '../../tools/forks';
import type { ToolError, ToolResult } from '../../tools/results';
import type { ContextRef } from '../../transcript/context';
import type { Snapshot } from '../../workspace/snapshot';
import type { ToolRules } from '../rules';
import type { Scope } from '../vars';
import type { Checkpoint } from './record';

export interface McpCall extends NonNullable<ToolRules['mcp']> {
  /** The session that last served this run, if any has. */
  session?: string;
}

export interface ToolTarget {
  agent: string;
  call: ToolCall;
  mcp?: McpCall;
  scope?: Scope;
}

export interface ToolOutcome {
  result: ToolResult;
  /** Where the tool threw, for a person. It has only the frames, since a hook may have changed the message. */
  stack?: string;
  /** The MCP session that served the call. */
  session?: string;
  /** That server has said that its tools have changed. */
  listChanged?: true;
  /** `beforeTool` let it through, and is not asked again at a retry. */
  allowed?: true;
  /** Nothing was tried, because another call that must run alone is running. */
  crowded?: true;
  /** How long a slow tool really took, where virtual time stood still for it. */
  realMs?: number;
  /** The workspace as the call left it. */
  files?: Snapshot;
  /** Of a workspace's command. */
  exitCode?: number;
  restored?: Restored;
}

/** A workspace was restored without the ignored files that it had, or its `setup` failed then. */
export interface Restored {
  setup?: string;
  hasFailed: boolean;
}

export interface ToolAttempt extends ToolTarget {
  checkpoint: Checkpoint;
  deed: SideEffect;
  workspace?: ToolRules['workspace'];
  approved?: Approved;
  /** `beforeTool` has already let it through. */
  allowed?: true;
  /** It was running when a worker died, so it runs apart from other such calls, to show which is to blame. */
  alone?: true;
  timeoutMs: number;
  textBytes: number;
  /** With `context.pageResults`: the size of a page. A longer result is stored. */
  pageBytes?: number;
  imageBytes: number;
  /** What is left for the turn's attachments. Absent under rulebook 1. */
  attachmentBytes?: number;
}

/**
 * The arguments that a person approved: `input`, or the model's own where that is left out. Where JSON cannot
 * carry them they are parsed again, and must have this `fingerprint`.
 */
export interface Approved {
  input?: unknown;
  fingerprint?: string;
}

export interface InspectRequest extends ToolTarget {
  context: ContextRef;
  /** With `always`, the answer has the parsed arguments. */
  approval?: ToolRules['approval'];
  timeoutMs?: number;
  /** Nobody will be asked about the call, so `beforeTool` hears of it only when it runs. */
  hookLater?: true;
  /** In a fork: where to look for the source's result of this call. */
  fork?: ForkRules & Pick<ToolRules, 'effect' | 'key'>;
}

/** What a call is, once its schema has parsed it. */
export interface Inspected {
  fingerprint: string;
  needsApproval: boolean;
  /** For a person to read. `input` is left out where it is the model's own, and can be run as it is where `exact`. */
  shown?: { input?: unknown; exact: boolean };
  /** What came of it in a fork's source, and its place in that record. */
  recorded?: { at: number; result: ToolResult };
}

/** Histories of version 1 lack `elapsedMs`. */
export type Inspection = ({ invalid: ToolError } | Inspected) & { elapsedMs?: number };

export interface ScreenRequest extends ToolTarget {
  context: ContextRef;
  result: ToolResult;
  textBytes: number;
  pageBytes?: number;
  /** There is no `afterTool` to show it to. */
  onlyStore?: true;
}
