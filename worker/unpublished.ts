// Every use of Temporal that its makers do not publish. An upgrade could drop one silently, so each has a test.
import { Worker, type WorkerOptions } from '@temporalio/worker';

/**
 * Temporal takes 5 s in workflow code for a deadlock, even if the process was paused, and Node can crash when that
 * fires. Held by test/server/paused-worker.test.ts.
 */
export const OUTLIVE_A_PAUSE = { isolateExecutionTimeout: '10m' };

type GetBundle = (typeof Worker)['getOrCreateBundle'];
type CreateThread = (typeof Worker)['createWorkflowCreator'];

/**
 * Gives a `Worker.create` whose workers share one parsed bundle and one workflow thread, where Temporal gives each its
 * own. They must differ only in their task queue. Held by test/server/many-agents.test.ts.
 */
export function workersSharingAThread(): (options: WorkerOptions) => Promise<Worker> {
  let bundle: ReturnType<GetBundle> | undefined;
  let thread: ReturnType<CreateThread> | undefined;
  let users = 0;

  class SharingWorker extends Worker {
    protected static override getOrCreateBundle(...given: Parameters<GetBundle>): ReturnType<GetBundle> {
      return (bundle ??= super.getOrCreateBundle(...given));
    }

    protected static override async createWorkflowCreator(
      ...given: Parameters<CreateThread>
    ): ReturnType<CreateThread> {
      users += 1;
      const shared = await (thread ??= super.createWorkflowCreator(...given));
      return {
        createWorkflow: (options) => shared.createWorkflow(options),
        // Each worker calls this as it ends, while others may still be finishing their calls.
        async destroy() {
          if (--users > 0) return;
          thread = undefined;
          await shared.destroy();
        },
      };
    }
  }
  return (options) => SharingWorker.create(options);
}
