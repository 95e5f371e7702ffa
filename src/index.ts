export { defineAgent, defineTool, noResults, ToolFailure } from './agent/define';
export { AgentClient } from './client/agent-client';
export { UsageError } from './core/errors';

export type {
  Agent,
  Escalation,
  ExternalTool,
  McpServerOptions,
  Tool,
  ToolContext,
  ToolFailureOptions,
} from './agent/define';
export type { Hooks } from './agent/hooks';
export type { Model, ProviderOptions } from './agent/models';
export type { WorkspaceOptions } from './agent/workspace';
export type { ClientOptions } from './client/agent-client';
export type { Deleted } from './client/delete';
export type { ForkOptions } from './client/fork';
export type { InboxOptions, WaitingCall } from './client/inbox';
export type { MapItem, MapOptions, MapResult } from './client/job/wait';
export type { ListedRun, ListOptions } from './client/list';
export type { PoolChoice, PoolOptions } from './client/pools';
export type { ResumeOptions } from './client/resume';
export type { SendOptions, SubmitOptions } from './client/runs-client';
export type { Overview } from './client/spend/overview';
export type { SpendFilter, SpendKey, SpendOptions, SpendRow } from './client/spend/spend';
export type { WaitOptions } from './client/wait';
export type { PoolReport } from './core/budget/pool';
export type { Prices } from './core/budget/prices';
export type { Content } from './core/transcript/content';
export type { Try } from './core/finishing/shapes';
export type { Diagnosis } from './core/guard/diagnosis';
export type { LoopOptions } from './core/guard/rules';
export type { Fact } from './core/run/facts';
export type { Duration, Limits, RunInput } from './core/run/input';
export type { Labels } from './core/run/labels';
export type { LiveText } from './core/run/protocol';
export type { Ended, PendingApproval, PendingCall, Report, Spend, Status, Step } from './core/run/report';
export type { Effect } from './core/tools/effects';
export type { ErrorClass } from './core/tools/error-classes';
export type { Retries } from './core/tools/retries';
export type { RunExport, TurnExport } from './history/transcript/export';
export type { WatchOptions } from './history/follow/live';
export type { RunEvent, ToolEvent, TurnText } from './history/follow/news';
export type { ChangedFile } from './history/workspace/changes';
export type { AsJson } from './agent/output-types';
