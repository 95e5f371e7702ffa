import { readFileSync } from 'node:fs';
import { Client, Connection, type TLSConfig } from '@temporalio/client';
import type { DataConverter } from '@temporalio/common';
import { messageOf, UsageError } from '../../core/errors';
import { setting } from '../../environment';
import { ensureServer } from '../../server/embedded-server';

/** Each falls back to its `TEMPORAL_*` variable. With no address at all, the embedded server is started. */
export interface ConnectionOptions {
  address?: string;
  namespace?: string;
  apiKey?: string;
  tls?: boolean | TLSConfig;
  dataConverter?: DataConverter;
}

export interface Target extends ConnectionOptions {
  address: string;
  namespace: string;
  uiUrl?: string;
}

export async function resolveTarget(options: ConnectionOptions = {}): Promise<Target> {
  const { dataConverter } = options;
  const address = options.address ?? setting('TEMPORAL_ADDRESS');
  const namespace = options.namespace ?? setting('TEMPORAL_NAMESPACE') ?? 'default';
  if (!address) {
    const { address, uiUrl } = await ensureServer();
    return { address, uiUrl, namespace, dataConverter };
  }
  if (address.includes('://')) {
    throw new UsageError(
      `The Temporal address must be HOST:PORT, such as localhost:7233, with no ${address.split('//')[0]}//.`,
    );
  }
  const apiKey = options.apiKey ?? setting('TEMPORAL_API_KEY');
  const tls = options.tls ?? tlsFromEnvironment(apiKey !== undefined);
  return { address, namespace, apiKey, tls, dataConverter, uiUrl: setting('LOOPFUSE_UI_URL') };
}

function tlsFromEnvironment(hasApiKey: boolean): TLSConfig | false {
  const switched = setting('TEMPORAL_TLS')?.toLowerCase();
  if (switched === 'false' || switched === '0') return false;
  const [crt, key, serverRootCACertificate] = ['CLIENT_CERT', 'CLIENT_KEY', 'SERVER_CA_CERT'].map(pem);
  const serverNameOverride = setting('TEMPORAL_TLS_SERVER_NAME');
  if (!crt !== !key) {
    throw new UsageError(
      'Mutual TLS needs both TEMPORAL_TLS_CLIENT_CERT_PATH and TEMPORAL_TLS_CLIENT_KEY_PATH: set the other too.',
    );
  }
  if (!(switched ?? crt ?? serverRootCACertificate ?? serverNameOverride ?? hasApiKey)) return false;
  return { clientCertPair: crt && key && { crt, key }, serverRootCACertificate, serverNameOverride };
}

function pem(name: string): Buffer | undefined {
  const [data, path] = [setting(`TEMPORAL_TLS_${name}_DATA`), setting(`TEMPORAL_TLS_${name}_PATH`)];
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
  const { address, apiKey, tls, namespace, dataConverter } = target;
  const connection = await Connection.connect({
    address,
    apiKey,
    tls,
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
