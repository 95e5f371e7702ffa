export { agentRun } from './agent-run';
export { budgetPool } from './budget-pool';
export { runAgent } from './child';
export type { ChildOptions } from './child';
