import type { McpServer } from '../../src/agent/compile-mcp-server';
import { isToolFailure } from '../../src/agent/define';
import { nextRetry, retryTable, type Retries } from '../../src/core/tools/retries';
import type { Host } from '../host';
import { runKey } from '../run-key';
import type { ToolList } from './pages';
import type { Sessions } from './sessions';

/** In all. A run that cannot start by then is better failed, with the wait that the server asks for. */
const LONGEST_WAIT_MS = 180_000;

/** A server's tools, redacted, and its instructions as `words`. Listing has no effect, so a 429 is waited out here. */
export async function readListing(
  sessions: Sessions,
  host: Host,
  server: McpServer,
  agentRetries: Retries,
): Promise<ToolList & { words?: string }> {
  const table = retryTable(agentRetries, server.retries);
  for (let used: Retries = {}, waitedMs = 0; ;) {
    try {
      return await sessions.use(runKey(host), server, undefined, async (connection) => {
        const { entries, cutShort } = await connection.listTools();
        return { entries: redacted(entries, server), cutShort, words: connection.instructions };
      });
    } catch (error) {
      if (!isToolFailure(error)) throw error;
      const { errorClass = 'unknown', message, retryAfterMs } = error;
      const asksToWait = errorClass === 'rate_limit' || retryAfterMs !== undefined;
      const retry =
        asksToWait && nextRetry(table, used, { errorClass, message, retryAfterMs }, Math.random());
      if (!retry || (waitedMs += retry.waitMs) > LONGEST_WAIT_MS) throw error;
      used = retry.used;
      const stop = AbortSignal.any([host.cancelled, host.draining]);
      await host.idle(retry.waitMs, stop);
      stop.throwIfAborted();
    }
  }
}

function redacted(entries: unknown[], { redact }: McpServer): unknown[] {
  // A tool's name must stay as it is, or the tool could not be called.
  const clean = (key: string, value: unknown) =>
    typeof value === 'string' ? (key === 'name' ? value : redact(value)).toWellFormed() : value;
  return JSON.parse(JSON.stringify(entries, clean)) as unknown[];
}
