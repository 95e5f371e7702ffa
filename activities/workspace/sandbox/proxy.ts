// A command has a network of its own, with nothing on it. Its one way out is a Unix socket to this proxy.
import { lookup } from 'node:dns';
import { once } from 'node:events';
import { BlockList, type LookupFunction, type Socket } from 'node:net';
import { RequestError, Server } from 'proxy-chain';
import { allows, hostName, isLoopback, parseHost, type AllowedHost } from '../../../src/agent/hosts';
import { proxyFor } from '../../network';

export const SOCKET_INSIDE = '/run/proxy.sock';
const PORT_INSIDE = 43128;
const MOST_CONNECTIONS = 256;
const MOST_REFUSALS = 10;

/** The worker's own machine, and the addresses at which clouds give it credentials. */
const OWN = new BlockList();
for (const [net, bits] of Object.entries({ '0.0.0.0': 8, '127.0.0.0': 8, '169.254.0.0': 16 }))
  OWN.addSubnet(net, bits);
for (const [net, bits] of Object.entries({ '::': 127, 'fe80::': 10, 'fd00:ec2::': 32 }))
  OWN.addSubnet(net, bits, 'ipv6');

/** Whoever owns a listed name could point it anywhere. Only one with a high port of its own is taken on trust. */
const lookupElsewhere: LookupFunction = (name, options, done) =>
  lookup(name, { ...options, all: true }, (error, all) => {
    const found = error ? [] : all.filter((it) => !OWN.check(it.address, it.family === 6 ? 'ipv6' : 'ipv4'));
    if (!found[0]) done(error ?? new Error(`${name} leads to the worker's own machine.`), []);
    else if (options.all) done(null, found);
    else done(null, found[0].address, found[0].family);
  });

class SocketProxy extends Server {
  /** The library drops a connection that has no address, which on a Unix socket is each of them. */
  override onConnection(socket: Socket): void {
    this.registerConnection(socket);
    socket.on('error', () => socket.destroy());
  }
}

/**
 * Runs in the sandbox, and carries connections from its loopback to the socket. Clients ask no proxy for loopback, so a
 * listed port of the worker's machine is served at the same port there.
 */
const BRIDGE = `
const net = require('net');
const serve = (port, host, open) => new Promise((ready) =>
  net.createServer({ allowHalfOpen: true }, (near) => {
    near.on('error', () => {});
    open((far) => {
      far.on('error', () => near.destroy());
      near.on('close', () => far.end()).pipe(far).pipe(near);
    }, () => near.destroy());
  }).on('error', ready).listen(port, host, ready));
const tunnel = (path) => (join, fail) =>
  require('http').request({ socketPath: '${SOCKET_INSIDE}', method: 'CONNECT', path })
    .on('connect', (_, far, head) => (far.unshift(head), join(far))).on('error', fail).end();
Promise.all([
  serve(${PORT_INSIDE}, '127.0.0.1', (join) => join(net.connect('${SOCKET_INSIDE}'))),
  ...JSON.parse(process.argv[1]).map(({ name, port }) =>
    serve(port, name.replace('localhost', '127.0.0.1').replace('[::1]', '::1'), tunnel(name + ':' + port))),
]).then(() => console.log());`;

export interface Proxy {
  /** Node's arguments for the bridge, which prints a line when it is ready. */
  bridge: string[];
  env: Record<string, string>;
  refused: Set<string>;
  close(): Promise<void>;
}

export async function openProxy(network: readonly string[], socket: string): Promise<Proxy> {
  const hosts = network.map((entry): AllowedHost => {
    const host = parseHost(entry);
    if (typeof host === 'string') throw new Error(host);
    return host;
  });
  const refused = new Set<string>();
  const proxy = new SocketProxy({
    prepareRequestFunction({ request, hostname, port, isHttp }) {
      // A proxy after this one reads the target again, and must not find another host in it.
      const target = (isHttp ? (request.url!.split('/')[2] ?? '') : request.url!).toLowerCase();
      if (target.replace(/:\d+$/, '') !== hostname.toLowerCase())
        throw new RequestError('Write the target as HOST:PORT.\n', 400);
      const name = hostName(hostname) ?? '';
      const entries = hosts.filter((host) => allows(host, name, port));
      if (entries.length === 0) {
        if (refused.size < MOST_REFUSALS) refused.add(`${name.slice(0, 253)}:${port}`);
        throw new RequestError(`The workspace may not reach ${name}:${port}.\n`, 403);
      }
      const isExact = entries.some((host) => host.name === name && host.port === port && port > 1023);
      const upstreamProxyUrl = proxyFor(`${isHttp ? 'http' : 'https'}://${name}:${port}`);
      return upstreamProxyUrl || isExact
        ? { upstreamProxyUrl }
        : { dnsLookup: lookupElsewhere as typeof lookup };
    },
  });
  proxy.server.maxConnections = MOST_CONNECTIONS;
  await once(proxy.server.listen(socket), 'listening');

  const url = `http://127.0.0.1:${PORT_INSIDE}`;
  const variables = Object.entries({
    http_proxy: url,
    https_proxy: url,
    no_proxy: 'localhost,127.0.0.1,::1',
  });
  return {
    bridge: ['-e', BRIDGE, JSON.stringify(hosts.filter(({ name }) => isLoopback(name)))],
    env: {
      ...Object.fromEntries(
        variables.flatMap(([name, value]) => [
          [name, value],
          [name.toUpperCase(), value],
        ]),
      ),
      NODE_USE_ENV_PROXY: '1',
    },
    refused,
    close: () => proxy.close(true),
  };
}
