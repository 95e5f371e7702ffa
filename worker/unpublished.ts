// Every use of Temporal that its makers do not publish. An upgrade could drop one silently, so each has a test.

/**
 * Temporal takes 5 s in workflow code for a deadlock, even if the process was paused, and Node can crash when that
 * fires. Held by test/server/paused-worker.test.ts.
 */
export const OUTLIVE_A_PAUSE = { isolateExecutionTimeout: '10m' };
