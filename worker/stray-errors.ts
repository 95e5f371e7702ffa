import { Runtime } from '@temporalio/worker';
import { callScope } from '../activities/tools/run-tool';
import { messageOf } from '../src/core/errors';
import { oneLine } from '../src/core/text';

/** Hears of an error whose call had already ended. Secrets have been removed from `message`. */
export type OnLateError = (late: { run: string; tool: string; message: string }) => void;

const logLateError: OnLateError = (late) =>
  void Runtime.instance().logger.warn(lateErrorText(late), { workflowId: late.run });

const ours = new WeakSet<object>();

/**
 * Keeps an error that a tool throws from a timer or a callback from ending the process, and with it every other
 * run's call. It fails that tool's call instead. Any other uncaught error ends the process as usual.
 */
export function catchToolErrors(onLate: OnLateError = logLateError): () => void {
  function listener(error: unknown) {
    const scope = callScope.getStore();
    if (scope) {
      const { run, tool, redact } = scope;
      if (!scope.fail(error)) onLate({ run, tool, message: oneLine(redact(messageOf(error)), 500) });
    } else if (process.listeners('uncaughtException').every((other) => ours.has(other))) {
      console.error(error);
      process.exit(1);
    }
  }
  ours.add(listener);
  process.on('uncaughtException', listener);
  return () => process.off('uncaughtException', listener);
}

export const lateErrorText: (late: Parameters<OnLateError>[0]) => string = ({ run, tool, message }) =>
  `The tool ${tool} threw an error after its call in ${run} had ended: ${message}`;
