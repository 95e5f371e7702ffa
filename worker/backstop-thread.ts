// The thread of ./backstop.ts. A frozen process stops this thread too, and so is still noticed.
import { parentPort, workerData } from 'node:worker_threads';
import type { Connection } from '@temporalio/client';
import type { BackstopNews, BackstopSetup } from './backstop';

/** A main thread that has not ticked between two looks is blocked. */
const LOOK_MS = 1000;

const { address, namespace, apiKey, tls, metadata, ticks } = workerData as BackstopSetup;
const running = new Map<number, BackstopNews>();
let connection: Promise<Connection> | undefined;
let seen = -1;

parentPort?.on('message', (news: BackstopNews) =>
  news.token ? running.set(news.id, news) : running.delete(news.id),
);

/** Most workers never block, so the client is loaded when one first does. */
async function connect(): Promise<Connection> {
  const { Connection } = await import('@temporalio/client');
  // Certificates cross between threads as plain byte arrays.
  const bytes = (value: unknown) => (value instanceof Uint8Array ? Buffer.from(value) : undefined);
  const { clientCertPair: pair, serverRootCACertificate: root, ...rest } = typeof tls === 'object' ? tls : {};
  const restored = {
    ...rest,
    serverRootCACertificate: bytes(root),
    clientCertPair: pair && { crt: bytes(pair.crt)!, key: bytes(pair.key)! },
  };
  return Connection.lazy({ address, apiKey, metadata, tls: typeof tls === 'object' ? restored : tls });
}

async function look(): Promise<void> {
  const blocked = seen === (seen = Atomics.load(ticks, 0));
  const all = [...running.values()];
  if (!blocked || !all.some(({ blocksUntil = 0 }) => Date.now() < blocksUntil)) return;
  const { workflowService } = await (connection ??= connect());
  await Promise.allSettled(
    all.map(({ token }) => workflowService.recordActivityTaskHeartbeat({ namespace, taskToken: token })),
  );
}

setInterval(() => void look(), LOOK_MS);
