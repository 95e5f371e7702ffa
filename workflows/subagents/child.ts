import type { RunInput } from '../../src/core/run/input';
import { CANCELLED, type Report } from '../../src/core/run/report';
import { blankReport } from '../../src/core/run/state';
import type { Runtime } from '../runtime/runtime';

/** Runs an agent as a child workflow, and gets its report however it ends. */
export async function childReport(
  runtime: Runtime,
  id: string,
  input: RunInput,
  taskQueue?: string,
): Promise<Report> {
  if (runtime.cancelled) return blankReport(id, input.agent, CANCELLED);
  return (
    (await runtime.runChild(id, input, taskQueue)) ??
    runtime.runFree('readReport', { id }, `read ${id}`, { taskQueue, evenIfCancelled: true })
  );
}
