import { UsageError } from '../../src/core/errors';
import { ensureServer, serverStatus, stopServer } from '../../src/server/embedded-server';
import type { PortFlags } from '../../src/server/ports';
import type { CommonFlags } from '../input/flags';
import { EXIT, print, printJson } from '../output/terminal';

export default async function server(
  action: 'start' | 'stop' | 'status',
  { json, port, uiPort }: CommonFlags & PortFlags,
): Promise<number> {
  if (action !== 'start' && (port ?? uiPort) !== undefined)
    throw new UsageError(
      `--port and --ui-port are for server start. server ${action} finds the server by LOOPFUSE_HOME.`,
    );
  const stopped = action === 'stop' && (await stopServer());
  const running = action === 'start' ? await ensureServer(undefined, { port, uiPort }) : await serverStatus();
  if (json) printJson({ running: running !== undefined, ...running });
  else if (running)
    print(
      `Running at ${running.address} (process ${running.pid})\nUI: ${running.uiUrl}\nDatabase: ${running.database}`,
    );
  else print(stopped ? 'Stopped.' : 'The embedded server is not running.');
  return action === 'status' && !running ? EXIT.failed : 0;
}
