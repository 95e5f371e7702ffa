export { AgentClient } from './client';
export { defineAgent, defineTool, noResults, ToolFailure } from './define';

export type { ClientOptions, SubmitOptions } from './client';
export type { Diagnosis } from './core/diagnosis';
export type { Effect } from './core/effects';
export type { ErrorClass } from './core/errors';
export type { LoopOptions } from './core/guard-rules';
export type { PoolReport } from './core/pool';
export type { Prices } from './core/prices';
export type { Duration, Limits, RunInput } from './core/protocol';
export type { PendingApproval, Report, Spend, Status, Step } from './core/report';
export type { Retries } from './core/retries';
export type { Agent, McpServerOptions, Tool, ToolContext, ToolFailureOptions } from './define';
export type { ResumeOptions } from './temporal/control';
export type { RunExport } from './temporal/export';
export type { ListedRun, ListOptions } from './temporal/list';
export type { RunEvent } from './temporal/steps';
