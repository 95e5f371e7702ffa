export { agentJob, agentRun, budgetPool, runAgent } from './runtime/workflows';
export type { ChildOptions } from './runtime/workflows';
