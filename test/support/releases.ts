import { existsSync, readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { gunzipSync } from 'node:zlib';
import { AgentClient } from '../../src';
import { connectClient } from '../../src/client/temporal/connection';
import { ensureServer, stopServer } from '../../src/server/embedded-server';
import { scratch } from './basics';

const RELEASES = join(__dirname, '..', 'releases');

/** The folders that hold a recording. */
export const versions = readdirSync(RELEASES).filter((name) =>
  existsSync(join(RELEASES, name, 'histories.json.gz')),
);

export const kept = (version, name) => gunzipSync(readFileSync(join(RELEASES, version, name)));

export const exportsOf = (version) => JSON.parse(kept(version, 'exports.json.gz'));

/** A LOOPFUSE_HOME with a copy of the database that a release left. */
export function homeOf(version) {
  const files = readdirSync(join(RELEASES, version)).filter((name) => name.startsWith('temporal.db'));
  return scratch(Object.fromEntries(files.map((name) => [name.replace('.gz', ''), kept(version, name)])));
}

export async function openServer(home) {
  const { address } = await ensureServer(home);
  const temporal = await connectClient({ address, namespace: 'default' });
  const close = () => temporal.connection.close().finally(() => stopServer(home));
  return { address, temporal, client: new AgentClient(temporal), close };
}

export async function withServer(home, work) {
  const server = await openServer(home);
  await work(server).finally(server.close);
}
