import { DefaultLogger, makeTelemetryFilterString, Runtime, type Logger } from '@temporalio/worker';
import { UsageError } from '../../src/core/errors';
import { agentQueue } from '../../src/core/ids';
import { activitiesFor } from '../../worker/activities';
import { serve, type AgentWorker } from '../../worker/worker';
import type { CommonFlags } from '../input/flags';
import { agentsFor } from '../input/load';
import { setRemedy } from '../output/lost-output';
import { outputLost } from '../output/stdout';
import { EXIT, tell } from '../output/terminal';
import { logJson, logText, wrapOtherOutput } from '../output/worker-log';
import { openSession } from '../session';

interface Flags extends CommonFlags {
  agent: string;
  metrics?: string;
}

export default async function worker(flags: Flags): Promise<void> {
  if (flags.json) {
    wrapOtherOutput();
    process.on('uncaughtException', crash);
  }
  try {
    const serving = await start(flags);
    // From here the worker has a handler of its own, which tells a tool's errors from the rest.
    process.off('uncaughtException', crash);
    const running = serving.run();
    stopWithoutLog(serving);
    await running;
  } catch (error) {
    process.exitCode = EXIT.failed;
    throw error;
  }
}

/** Calls in flight finish, and the exit code then has a supervisor start a worker whose log works. */
function stopWithoutLog(serving: AgentWorker): void {
  setRemedy("The worker has stopped: start it again. A run's steps are kept: loopfuse logs ID");
  const stop = () => {
    tell('The log cannot be written, so this worker takes no new work, and finishes the calls in flight.');
    serving.shutdown();
  };
  if (outputLost.aborted) stop();
  else outputLost.addEventListener('abort', stop);
}

/** Node's own report would bypass the log. */
function crash(error: unknown): never {
  process.exitCode = EXIT.failed;
  console.error(error);
  process.exit();
}

async function start(flags: Flags): Promise<AgentWorker> {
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
  const runtime = Runtime.install({
    logger,
    telemetryOptions: { logging: { filter, forward: {} }, ...(metrics && { metrics }) },
  });
  for (const signal of runtime.options.shutdownSignals)
    process.once(signal, () => sayDraining(logger, signal));

  const { target } = await openSession(flags);
  const queues = file.agents.map(({ name }) => agentQueue(name));
  const serving = await serve(target, queues, activities);
  logger.info(`Serving ${queues.join(', ')} at ${target.address}`, { queues });
  return serving;
}

function sayDraining(logger: Logger, signal: NodeJS.Signals): void {
  const again = signal === 'SIGINT' ? 'Press Ctrl-C' : `Send ${signal}`;
  logger.info(
    `Draining: taking no new work, and finishing the calls in flight. ${again} again to abandon them; ` +
      'each model call is then charged the most that it could cost.',
    { draining: true, signal },
  );
  if (signal === 'SIGINT') process.once('SIGINT', () => process.exit(130));
}
