import { ensureServer, serverStatus, stopServer } from '../../src/server/embedded-server';
import type { CommonFlags } from '../flags';
import { EXIT, print, printJson } from '../terminal';

export default async function server(
  action: 'start' | 'stop' | 'status',
  { json }: CommonFlags,
): Promise<number> {
  const stopped = action === 'stop' && (await stopServer());
  const running = action === 'start' ? await ensureServer() : await serverStatus();
  if (json) printJson({ running: running !== undefined, ...running });
  else if (running)
    print(
      `Running at ${running.address} (process ${running.pid})\nUI: ${running.uiUrl}\nDatabase: ${running.database}`,
    );
  else print(stopped ? 'Stopped.' : 'The embedded server is not running.');
  return action === 'status' && !running ? EXIT.failed : 0;
}
