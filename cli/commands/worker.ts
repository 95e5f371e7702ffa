import { DefaultLogger, makeTelemetryFilterString, Runtime, type LogEntry } from '@temporalio/worker';
import { messageOf, UsageError } from '../../src/core/errors';
import { agentQueue } from '../../src/core/ids';
import type { Step } from '../../src/core/run/report';
import { activitiesFor } from '../../worker/activities';
import { logLateError, serve } from '../../worker/worker';
import type { CommonFlags } from '../flags';
import { agentsFor } from '../load';
import { stepLine } from '../render';
import { openSession } from '../session';
import { print, printJson } from '../terminal';

interface Flags extends CommonFlags {
  agent: string;
  metrics?: string;
}

export default async function worker(flags: Flags): Promise<void> {
  const file = await agentsFor(flags);
  const activities = activitiesFor(file);
  const logger = new DefaultLogger('INFO', flags.json || !process.stdout.isTTY ? logJson : logText);
  const filter = makeTelemetryFilterString({ core: 'WARN', other: 'ERROR' });
  if (flags.metrics !== undefined && !/^(\d+(\.\d+){3}|\[[\da-f:]+\]):\d+$/i.test(flags.metrics)) {
    throw new UsageError('--metrics needs an IP address and a port, such as 127.0.0.1:9464.');
  }
  const metrics = flags.metrics
    ? { prometheus: { bindAddress: flags.metrics, countersTotalSuffix: true } }
    : undefined;
  Runtime.install({
    logger,
    telemetryOptions: { logging: { filter, forward: {} }, ...(metrics && { metrics }) },
  });

  const { target } = await openSession(flags);
  const queues = file.agents.map(({ name }) => agentQueue(name));
  const serving = await serve(target, queues, activities, { onLateError: logLateError });
  logger.info(`Serving ${queues.join(', ')} at ${target.address}`, { queues });
  process.once('SIGINT', () => {
    logger.info(
      'Finishing the calls in flight. Press Ctrl-C again to abandon them; each model call is then charged the most that it could cost.',
    );
    process.once('SIGINT', () => process.exit(130));
  });
  await serving.run();
}

/** Temporal logs its own workings at INFO, and every stopped run as a failure. The step log says it better. */
const isNoise = ({ level, message, meta }: LogEntry) =>
  meta?.sdkComponent === 'worker' && (level === 'INFO' || message === 'Workflow failed');

function logJson(entry: LogEntry): void {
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

function logText(entry: LogEntry): void {
  if (isNoise(entry)) return;
  const { message, meta } = entry;
  if (message === 'step') print(`${meta?.workflowId}  ${stepLine(meta?.step as Step)}`);
  else print(meta?.error ? `${message}: ${messageOf(meta.error)}` : message);
}
