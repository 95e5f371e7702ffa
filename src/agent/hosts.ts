// The entries of a workspace's `network`.

export interface AllowedHost {
  /** As a URL has it. It may begin with `*.`, for any name below the rest. */
  name: string;
  /** Without it, 80 and 443. */
  port?: number;
}

export const isLoopback = (name: string): boolean => /^(localhost|127(\.\d+){3}|\[::1\])$/.test(name);

/** One spelling for each name and address. */
export const hostName = (written: string): string | undefined =>
  URL.canParse(`http://${written}`) ? new URL(`http://${written}`).hostname.replace(/\.$/, '') : undefined;

/** The host, or a sentence that says what is wrong with the entry. */
export function parseHost(entry: string): AllowedHost | string {
  const [, scheme, any = '', written = '', digits] =
    /^(https?:\/\/)?(\*\.)?([^\s/:*@?#\\[\]]+|\[[\da-f:.]+\])(?::(\d+))?\/?$/i.exec(entry.trim()) ?? [];
  const name = hostName(written);
  const port = digits ? Number(digits) : scheme ? (/s/i.test(scheme) ? 443 : 80) : undefined;
  if (!name || port === 0 || (port ?? 0) > 65_535)
    return `"${entry}" is not a host. Write one such as "pypi.org", "*.example.com" or "example.com:8443".`;
  if (isLoopback(name) && (port ?? 0) < 1024)
    return `"${entry}" is the worker's own machine, so it needs a port above 1023, as in "${name}:8080".`;
  return { name: any + name, port };
}

export const allows = (host: AllowedHost, name: string, port: number): boolean =>
  (host.port === undefined ? port === 80 || port === 443 : port === host.port) &&
  (host.name.startsWith('*.') ? name.endsWith(host.name.slice(1)) : name === host.name);
