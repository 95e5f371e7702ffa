// What users build on the exported types.
import { defineAgent, defineTool } from 'loopfuse';
import type {
  Agent,
  AgentClient,
  ClientOptions,
  Diagnosis,
  Duration,
  Effect,
  ErrorClass,
  Limits,
  ListedRun,
  ListOptions,
  LoopOptions,
  McpServerOptions,
  PendingApproval,
  PoolReport,
  Prices,
  Report,
  ResumeOptions,
  Retries,
  RunEvent,
  RunExport,
  RunInput,
  Spend,
  Status,
  Step,
  SubmitOptions,
  Tool,
  ToolContext,
  ToolFailureOptions,
} from 'loopfuse';
import type { Alarm, Budget, LoopGuard } from 'loopfuse/guards';
import type { Cue, LoggedRequest, ScriptedModelOptions, ScriptedReply } from 'loopfuse/testing';
import type { ActivityOptions, AgentWorker, WorkerOptions } from 'loopfuse/worker';
import type { ChildOptions } from 'loopfuse/workflows';
import type { z } from 'zod';

export interface Verdict {
  refunded: boolean;
}

export interface StoredReport extends Report {
  tenant: string;
}
export interface StoredVerdict extends Report<Verdict> {
  tenant: string;
}
export interface Stored<T> extends Report<T> {
  tenant: string;
}
export interface Row extends ListedRun {
  tenant: string;
}
export interface Archive extends RunExport {
  tenant: string;
}
export interface LogLine extends Step {
  tenant: string;
}
export interface Invoice extends Spend {
  tenant: string;
}
export interface Ask extends PendingApproval {
  tenant: string;
}
export interface Finding extends Diagnosis {
  tenant: string;
}
export interface Account extends PoolReport {
  tenant: string;
}
export interface Job extends RunInput {
  tenant: string;
}
export interface Plan extends Limits {
  tenant: string;
}
export interface Tariff extends Prices {
  tenant: string;
}
export interface Patience extends Retries {
  tenant: string;
}
export interface Strictness extends LoopOptions {
  tenant: string;
}
export interface OwnedAgent<T = unknown> extends Agent<T> {
  tenant: string;
}
export interface OwnedTool<S extends z.ZodType> extends Tool<S> {
  tenant: string;
}
export interface OwnedServer extends McpServerOptions {
  tenant: string;
}
export interface Context extends ToolContext {
  tenant: string;
}
export interface Failure extends ToolFailureOptions {
  tenant: string;
}
export interface Connect extends ClientOptions {
  tenant: string;
}
export interface Submit extends SubmitOptions {
  tenant: string;
}
export interface Resume extends ResumeOptions {
  tenant: string;
}
export interface Search extends ListOptions {
  tenant: string;
}
export interface Serve extends WorkerOptions {
  tenant: string;
}
export interface Embed extends ActivityOptions {
  tenant: string;
}
export interface Child extends ChildOptions {
  tenant: string;
}
export interface Mock extends ScriptedModelOptions {
  tenant: string;
}
export interface Line extends ScriptedReply {
  tenant: string;
}
export interface Prompted extends Cue {
  tenant: string;
}
export interface Logged extends LoggedRequest {
  tenant: string;
}
export interface Saved {
  budget: Budget;
  guard: LoopGuard;
  alarms: Alarm[];
}

export function ask<T>(client: AgentClient, agent: Agent<T>, task: string): Promise<Report<T>> {
  return client.run(agent, task);
}

export async function outputOf<T>(client: AgentClient, id: string): Promise<T | undefined> {
  return (await client.wait<T>(id)).output;
}

export function extractor<T>(name: string, output: z.ZodType<T>): Agent<T> {
  return defineAgent({ name, model: 'claude-sonnet-5-6', output });
}

export function literalExtractor<T>(name: string, output: z.ZodType<T>): Agent<T> {
  return { name, model: 'claude-sonnet-5-6', output };
}

export function capped<T>(agent: Agent<T>, usd: number, time: Duration): Agent<T> {
  return { ...agent, limits: { ...agent.limits, usd, time } };
}

export function logged<S extends z.ZodType>(tool: Tool<S>, log: string[]): Tool<S> {
  return defineTool({
    ...tool,
    run(input, context) {
      log.push(context.idempotencyKey);
      return tool.run(input, context);
    },
  });
}

export const store = <T>(report: Report<T>, tenant: string): Stored<T> => ({ ...report, tenant });

export const mapOutput = <A, B>(report: Report<A>, map: (output: A) => B): Report<B> => ({
  ...report,
  output: report.output === undefined ? undefined : map(report.output),
});

export const widen = (report: Report<Verdict>): Report => report;

export type OutputOf<A> = A extends Agent<infer Output> ? Output : never;
export type Summary = Pick<Report, 'id' | 'status' | 'reason' | 'output'>;
export type PoolOptions = Parameters<AgentClient['setPool']>[1];
export type WaitOptions = NonNullable<Parameters<AgentClient['wait']>[1]>;

/** A stand-in for the client, as in a user's own tests. */
export function fakeClient(report: Report): Pick<AgentClient, 'submit' | 'show' | 'cancel' | 'list'> {
  return {
    submit: async () => report.id,
    show: async () => report,
    cancel: async () => {},
    list: async () => [{ ...report, startedAt: '2026-01-01T00:00:00.000Z' }],
  };
}

export class IdleWorker implements AgentWorker {
  async run() {}
  shutdown() {}
  runUntil<T>(work: () => Promise<T>) {
    return work();
  }
}

function unreachable(value: never): never {
  throw new Error(`Unexpected: ${JSON.stringify(value)}`);
}

export function phaseOf(status: Status): 'open' | 'good' | 'bad' {
  switch (status) {
    case 'running':
    case 'waiting':
      return 'open';
    case 'answered':
      return 'good';
    case 'stopped':
    case 'failed':
    case 'cancelled':
      return 'bad';
    default:
      return unreachable(status);
  }
}

export function blameFor({ reason }: Report): string {
  switch (reason) {
    case undefined:
      return 'nobody';
    case 'budget':
    case 'tokens':
    case 'turns':
    case 'time':
      return 'limits';
    case 'loop':
    case 'refusal':
    case 'truncated':
    case 'context':
    case 'empty':
    case 'output':
      return 'model';
    case 'validation':
    case 'auth':
    case 'permission':
    case 'billing':
      return 'setup';
    case 'rate_limit':
    case 'transient':
    case 'worker_lost':
    case 'unknown':
      return 'luck';
    case 'terminated':
    case 'timed_out':
    case 'reset':
      return 'operator';
    default:
      return unreachable(reason);
  }
}

export function lineOf(event: RunEvent): string {
  if ('step' in event) return `${event.step.kind} ${event.step.decision}`;
  const { turn, attempt, text, done } = event.text;
  return done ? text : `${turn.toFixed()} ${attempt.trim()} ${text}`;
}

// A record over a union breaks when a member is added, and when one is taken away.
export const SAFE: Record<Effect, boolean> = { read: true, idempotent: true, write: false, once: false };
export const PAGES: Record<ErrorClass, number> = {
  validation: 0,
  auth: 1,
  permission: 1,
  billing: 1,
  rate_limit: 0,
  transient: 0,
  worker_lost: 0,
  unknown: 1,
};
export const KINDS: Record<Step['kind'], number> = { model: 0, tool: 1, run: 2 };
export const LEVELS: Record<Step['decision'], number> = {
  continue: 0,
  retry: 1,
  warn: 2,
  escalate: 3,
  stop: 4,
};
export const ACTIONS: Record<Alarm['action'], number> = { warn: 0, stop: 1 };
export const PERIODS: Record<NonNullable<PoolReport['per']>, number> = { hour: 1, day: 24, month: 720 };
export const CAUSES: Record<Diagnosis['cause'], number> = {
  no_clear_finish: 0,
  unclear_error: 1,
  malformed_arguments: 2,
  permanent_error: 3,
  stacked_retries: 4,
  repeated_side_effect: 5,
  result_too_large: 6,
  long_context: 7,
  no_finish_line: 8,
  none: 9,
};
