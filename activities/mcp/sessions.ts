import { randomUUID } from 'node:crypto';
import type { McpServer } from '../../src/agent/compile-mcp-server';
import { LONGEST_TIMER_MS } from '../../src/clock';
import type { Connection } from './connect';

export interface Session {
  /** `forRun` may give a run other settings under the same name. */
  server: McpServer;
  /** The workflow remembers this, which is how a new session is known to have lost the old one's state. */
  token: string;
  /** The token that the run expected when this was opened. Calls made together still carry it. */
  replaces?: string;
  connection: Promise<Connection>;
  dead: () => boolean;
  users: number;
  idle?: NodeJS.Timeout;
}

/** By `require`, since Jest allows `import()` only behind a flag. */
// eslint-disable-next-line @typescript-eslint/no-require-imports
const loadConnect = () => (require('./connect') as typeof import('./connect.js')).connect;

/** This worker's MCP sessions. Each belongs to one run, by its `runKey`, and ends with it or when it idles. */
export class Sessions {
  private readonly byRun = new Map<string, Map<string, Session>>();
  private readonly closing = new Set<Promise<void>>();

  async use<T>(
    run: string,
    server: McpServer,
    expected: string | undefined,
    work: (connection: Connection, token: string) => Promise<T>,
  ): Promise<T> {
    const session = this.sessionFor(run, server, expected);
    clearTimeout(session.idle);
    session.users += 1;
    try {
      return await work(await session.connection, session.token);
    } finally {
      if (--session.users === 0)
        session.idle = setTimeout(
          () => void this.drop(run, server.name, session),
          Math.min(server.idleTimeout, LONGEST_TIMER_MS),
        ).unref();
    }
  }

  /** Closes the sessions of one run, or of all. */
  async close(run?: string): Promise<void> {
    const runs = run === undefined ? [...this.byRun.keys()] : [run];
    await Promise.all(
      runs.flatMap((id) =>
        [...(this.byRun.get(id) ?? [])].map(([name, session]) => this.drop(id, name, session)),
      ),
    );
    // A run that has just ended did not wait for its servers to exit.
    if (run === undefined) await Promise.all(this.closing);
  }

  private sessionFor(run: string, server: McpServer, expected?: string): Session {
    const held = this.byRun.get(run)?.get(server.name);
    // If the run has used another session since, on another worker, this one's state is stale.
    if (
      held?.server === server &&
      !held.dead() &&
      (expected === undefined || expected === held.token || expected === held.replaces)
    )
      return held;
    if (held) void this.drop(run, server.name, held);

    let isDead = () => false;
    const connection = loadConnect()(server);
    connection.then(
      (open) => (isDead = () => open.dead),
      () => (isDead = () => true),
    );
    const session = {
      server,
      token: randomUUID().slice(0, 8),
      replaces: expected,
      connection,
      dead: () => isDead(),
      users: 0,
    };
    this.byRun.set(run, (this.byRun.get(run) ?? new Map<string, Session>()).set(server.name, session));
    return session;
  }

  private async drop(run: string, name: string, session: Session): Promise<void> {
    const sessions = this.byRun.get(run);
    if (sessions?.get(name) === session) sessions.delete(name);
    if (sessions?.size === 0) this.byRun.delete(run);
    clearTimeout(session.idle);
    const closed = session.connection.then((connection) => connection.close()).catch(() => undefined);
    this.closing.add(closed);
    await closed;
    this.closing.delete(closed);
  }
}
