import { readFileSync } from 'node:fs';
import { Client, Connection, type TLSConfig } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import { messageOf, UsageError } from '../../core/errors';
import { setting } from '../../environment';
import { ensureServer, hasEmbeddedDatabase } from '../../server/embedded-server';
import { readProfile, type Profile } from './profile';

/** Each falls back to its `TEMPORAL_*` variable. With no address at all, the embedded server is started. */
export interface ConnectionOptions {
  address?: string;
  namespace?: string;
  apiKey?: string;
  tls?: boolean | TLSConfig;
  dataConverter?: DataConverter;
}

export const CONNECTION_OPTIONS = ['address', 'namespace', 'apiKey', 'tls', 'dataConverter'];

export interface Target extends ConnectionOptions {
  address: string;
  namespace: string;
  uiUrl?: string;
  metadata?: Record<string, string>;
}

type Settings = (name: string) => string | undefined;

export async function resolveTarget(options: ConnectionOptions = {}): Promise<Target> {
  const { dataConverter } = options;
  const profile = profileToUse(options.address ?? setting('TEMPORAL_ADDRESS'));
  const settings: Settings = (name) => setting(name) ?? profile?.settings[name];
  const address =
    options.address ?? settings('TEMPORAL_ADDRESS') ?? (profile?.chosen ? TEMPORAL_DEFAULT : undefined);
  const namespace = options.namespace ?? settings('TEMPORAL_NAMESPACE') ?? 'default';
  if (!address) {
    const { address, uiUrl } = await ensureServer();
    return { address, uiUrl, namespace, dataConverter };
  }
  if (address.includes('://')) {
    throw new UsageError(
      `The Temporal address must be HOST:PORT, such as localhost:7233, with no ${address.split('//')[0]}//.`,
    );
  }
  const apiKey = options.apiKey ?? settings('TEMPORAL_API_KEY');
  const tls = options.tls ?? tlsFrom(settings, apiKey !== undefined);
  return {
    address,
    namespace,
    apiKey,
    tls,
    metadata: profile?.metadata,
    dataConverter,
    uiUrl: setting('LOOPFUSE_UI_URL'),
  };
}

/** What Temporal's own tools take a profile with no address to mean. */
const TEMPORAL_DEFAULT = 'localhost:7233';

/** A default profile may be there for other work, so it never takes anyone away from their runs, and never in silence. */
function profileToUse(givenAddress: string | undefined): Profile | undefined {
  const profile = readProfile();
  if (!profile || profile.chosen) return profile;
  const address = profile.settings.TEMPORAL_ADDRESS;
  if (givenAddress || !address) return undefined;
  const stays = hasEmbeddedDatabase();
  process.stderr.write(
    stays
      ? `Using the embedded server, which has your runs. To use ${address} from ${profile.file}, set TEMPORAL_PROFILE=default.\n`
      : `Using Temporal at ${address}, from ${profile.file}. For the embedded server, run: loopfuse server start\n`,
  );
  return stays ? undefined : profile;
}

function tlsFrom(settings: Settings, hasApiKey: boolean): TLSConfig | false {
  const switched = settings('TEMPORAL_TLS')?.toLowerCase();
  if (switched === 'false' || switched === '0') return false;
  const [crt, key, serverRootCACertificate] = ['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'].map((name) =>
    pem(settings, name),
  );
  const serverNameOverride = settings('TEMPORAL_TLS_SERVER_NAME');
  if (!crt !== !key) {
    throw new UsageError(
      'Mutual TLS needs both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH: set the other too.',
    );
  }
  if (!(switched ?? crt ?? serverRootCACertificate ?? serverNameOverride ?? hasApiKey)) return false;
  return { clientCertPair: crt && key && { crt, key }, serverRootCACertificate, serverNameOverride };
}

function pem(settings: Settings, name: string): Buffer | undefined {
  const [data, path] = [settings(`TEMPORAL_TLS_${name}_DATA`), settings(`TEMPORAL_TLS_${name}_PATH`)];
  try {
    return data ? Buffer.from(data) : path ? readFileSync(path) : undefined;
  } catch (error) {
    throw new UsageError(`Cannot read the file that TEMPORAL_TLS_${name}_PATH names: ${messageOf(error)}`);
  }
}

export function unreachable({ address }: Target, cause: unknown): UsageError {
  const fix = 'check TEMPORAL_ADDRESS and the TLS settings, or unset it to use the embedded server';
  return new UsageError(`Cannot reach Temporal at ${address}: ${fix}.`, { cause });
}

export async function connectClient(target: Target): Promise<Client> {
  const { address, apiKey, tls, metadata, namespace, dataConverter } = target;
  const connection = await Connection.connect({
    address,
    apiKey,
    tls,
    metadata,
    connectTimeout: '5s',
    // One page of a history can be larger than gRPC's default of 4 MB.
    channelArgs: { 'grpc.max_receive_message_length': 128 * 1024 * 1024 },
  }).catch((error) => {
    throw unreachable(target, error);
  });
  try {
    await connection.workflowService.describeNamespace({ namespace });
  } catch (error) {
    await connection.close();
    throw new UsageError(
      `Cannot use namespace "${namespace}" at ${address} (${messageOf(error)}): check TEMPORAL_NAMESPACE and TEMPORAL_API_KEY.`,
    );
  }
  return new Client({ connection, namespace, dataConverter });
}
