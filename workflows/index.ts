export { agentRun } from './agent-run';
export { runAgent } from './child';
export type { ChildOptions } from './child';
