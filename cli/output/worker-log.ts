// The log of `loopfuse worker`, as JSON lines or as text.
import type { LogEntry } from '@temporalio/worker';
import { messageOf } from '../../src/core/errors';
import type { Step } from '../../src/core/run/report';
import { stepLine } from './render';
import { print, printJson, rewriteOutput, toJson } from './terminal';

/** Temporal logs its own workings at INFO, and every stopped run as a failure. The step log says it better. */
const isNoise = ({ level, message, meta }: LogEntry) =>
  meta?.sdkComponent === 'worker' && (level === 'INFO' || message === 'Workflow failed');

export function logJson(entry: LogEntry): void {
  if (isNoise(entry)) return;
  const { error, step, ...meta } = entry.meta ?? {};
  const time = new Date(Number(entry.timestampNanos / 1_000_000n)).toISOString();
  printJson({
    time,
    level: entry.level.toLowerCase(),
    msg: entry.message,
    ...meta,
    ...(step as Step | undefined),
    error: error ? messageOf(error) : undefined,
  });
}

export function logText(entry: LogEntry): void {
  if (isNoise(entry)) return;
  const { message, meta } = entry;
  if (message === 'step') print(`${meta?.workflowId}  ${stepLine(meta?.step as Step)}`);
  else print(meta?.error ? `${message}: ${messageOf(meta.error)}` : message);
}

/** Makes a JSON line of whatever else is printed: notices, Node's warnings, and a tool's own output. */
export function wrapOtherOutput(): void {
  rewriteOutput((text, stream) => {
    // Once the command has failed, what it prints is the reason.
    const level = stream === 'stdout' ? 'info' : process.exitCode ? 'error' : 'warn';
    const msg = text.trimEnd();
    return msg && `${toJson({ time: new Date().toISOString(), level, msg, stream })}\n`;
  });
}
