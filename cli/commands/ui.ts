import { randomBytes, timingSafeEqual } from 'node:crypto';
import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { consoleHandler } from '../../src/console/handler';
import { nodeListener } from '../../src/console/node-listener';
import { messageOf, UsageError } from '../../src/core/errors';
import { setting } from '../../src/environment';
import type { CommonFlags } from '../input/flags';
import { colors, print, printJson, tell, toJson } from '../output/terminal';
import { openSession } from '../session';

/** A site can point a name of its own at 127.0.0.1, and a browser then takes this server for that site's. */
const OWN_HOST = /^(127\.0\.0\.1|localhost)(:\d+)?$/i;

export default async function ui(flags: CommonFlags & { port?: number; by?: string }): Promise<void> {
  const { port = 0, by = setting('USER') ?? setting('USERNAME') ?? 'the console' } = flags;
  if (port > 65_535) throw new UsageError('The port must be a whole number from 1 to 65535.');
  const { client, target } = await openSession(flags);
  client['uiUrl'] = target.uiUrl;
  const handler = consoleHandler({
    client,
    authorize: () => ({ by, may: ['decide', 'operate'] }),
    onAction: (action) => tell(toJson(action), colors.dim),
    onError: (error) => tell(messageOf(error), colors.red),
  });

  // It stays in the address, since a cookie would be sent to every other port of this machine too.
  const token = randomBytes(24).toString('base64url');
  function guarded(request: Request) {
    const given = Buffer.from(new URL(request.url).searchParams.get('token') ?? '');
    if (given.length !== token.length || !timingSafeEqual(given, Buffer.from(token)))
      return new Response('Open the whole address that "loopfuse ui" printed, with its token.', {
        status: 401,
      });
    if (!OWN_HOST.test(request.headers.get('host') ?? ''))
      return new Response('The console answers only as 127.0.0.1 or localhost.', { status: 403 });
    return handler(request);
  }

  const server = createServer(nodeListener(guarded));
  await once(server.listen(port, '127.0.0.1'), 'listening').catch((error: unknown) => {
    throw new UsageError(`Cannot listen on port ${port} (${messageOf(error)}). Choose another with --port.`);
  });
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}/?token=${token}`;
  if (flags.json) printJson({ url });
  else print(url);
  tell('The console is at that address until you press Ctrl-C. Whoever has its token can operate every run.');
  await Promise.race([once(process, 'SIGINT'), once(process, 'SIGTERM')]);
}
