// Reads a profile of the temporal.toml that Temporal's own CLI and SDKs use.
import { existsSync, readFileSync } from 'node:fs';
import { homedir } from 'node:os';
import { join } from 'node:path';
import { parse as parseToml, TomlError } from 'smol-toml';
import { z } from 'zod';
import { parse } from '../../agent/options';
import { messageOf, UsageError } from '../../core/errors';
import { isRecord } from '../../core/json';
import { setting } from '../../environment';

const text = z.string().trim().optional();

const profile = z.object({
  address: text,
  namespace: text,
  api_key: text,
  grpc_meta: z.record(z.string(), z.string()).optional(),
  tls: z
    .object({ disabled: z.boolean().optional() })
    .catchall(z.union([z.string(), z.boolean()]))
    .optional(),
});

export interface Profile {
  file: string;
  /** A variable asked for it. Otherwise it is only the default profile of the default file. */
  chosen: boolean;
  /** Its values, under the names of the variables that would set them. */
  settings: Record<string, string | undefined>;
  metadata?: Record<string, string>;
}

function configFolder(): string {
  if (process.platform === 'darwin') return join(homedir(), 'Library', 'Application Support');
  return setting(process.platform === 'win32' ? 'APPDATA' : 'XDG_CONFIG_HOME') ?? join(homedir(), '.config');
}

/** Throws if the profile that a variable asks for cannot be used. One that nobody asked for is then passed over. */
export function readProfile(): Profile | undefined {
  const [name, namedFile] = [setting('TEMPORAL_PROFILE'), setting('TEMPORAL_CONFIG_FILE')];
  const file = namedFile ?? join(configFolder(), 'temporalio', 'temporal.toml');
  const chosen = name !== undefined || namedFile !== undefined;
  if (!chosen && !existsSync(file)) return undefined;
  try {
    return { file, chosen, ...read(file, name ?? 'default') };
  } catch (error) {
    if (chosen) throw error;
    return undefined;
  }
}

function read(file: string, name: string): Pick<Profile, 'settings' | 'metadata'> {
  const cannot = `Cannot use the Temporal profile "${name}" of ${file}`;
  let profiles;
  try {
    profiles = parseToml(new TextDecoder('utf-8', { fatal: true }).decode(readFileSync(file))).profile;
  } catch (error) {
    // The parser quotes the lines around a mistake, which can hold a key.
    const problem = error instanceof TomlError ? `line ${error.line} is not valid TOML` : messageOf(error);
    throw new UsageError(`${cannot}: ${problem}.`);
  }
  const all = isRecord(profiles) ? profiles : {};
  if (!Object.hasOwn(all, name))
    throw new UsageError(`${cannot}: its profiles are ${Object.keys(all).join(', ') || 'none'}.`);
  const { address, namespace, api_key, grpc_meta, tls } = parse(profile, all[name], cannot);
  const { disabled, ...certificates } = tls ?? {};
  const settings = {
    TEMPORAL_ADDRESS: address || undefined,
    TEMPORAL_NAMESPACE: namespace || undefined,
    TEMPORAL_API_KEY: api_key || undefined,
    TEMPORAL_TLS: tls && String(!disabled),
    ...Object.fromEntries(
      Object.entries(certificates).map(([key, value]) => [
        `TEMPORAL_TLS_${key.toUpperCase()}`,
        String(value),
      ]),
    ),
  };
  return { settings, metadata: grpc_meta };
}
