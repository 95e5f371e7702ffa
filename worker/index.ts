export { createActivities } from './activities';
export type { ActivityOptions } from './activities';
export { createWorker, workerSettings } from './worker';
export type { AgentWorker, WorkerOptions } from './worker';
