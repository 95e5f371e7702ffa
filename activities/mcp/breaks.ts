// Notices the transport errors that the SDK only reports, and after which no answer will come.
import type { ChildProcess } from 'node:child_process';
import { SseError } from '@modelcontextprotocol/client';
import { z } from 'zod';
import { causesOf } from '../../src/core/errors';
import type { Link } from './handshake';

interface Listeners {
  /** The connection is of no more use. */
  broken(why: string): void;
  /** An answer could not be read, nor which request it was for. */
  garbled(why: string): void;
}

/** Time to read what a process wrote before it ended. */
const LAST_WORDS_MS = 200;

export function watchForBreaks({ client, transport }: Link, on: Listeners): void {
  client.onerror = (error) => {
    // The stream would reconnect, but to a new session that knows nothing of the calls in flight.
    if (error instanceof SseError) on.broken('its event stream ended');
    else if (/exceeded maximum size/.test(error.message)) on.broken('it sent a message of over 10 MB');
    else if ('pid' in transport && causesOf(error)[0]?.code === 'EPIPE') on.broken('it stopped reading');
    else if (isBrokenJson(error) || isMalformedAnswer(error)) on.garbled('its answer is not valid JSON-RPC');
  };

  // The SDK waits for the process and all of its pipes to end, but a child of the server can hold one open.
  const child = (transport as { _process?: ChildProcess })._process;
  const soon = (why: string) => () => setTimeout(() => on.broken(why), LAST_WORDS_MS).unref();
  child?.once('exit', soon('its process ended'));
  child?.stdout?.once('end', soon('it closed its output'));
}

/** An event that began as JSON, unlike the plain words by which some servers keep a stream open. */
const isBrokenJson = ({ name, message }: Error) =>
  name === 'SyntaxError' && /end of JSON|in JSON at position|, "\{|\.\.\."/.test(message);

const mismatch = z.object({
  issues: z.tuple([z.object({ errors: z.array(z.array(z.object({ path: z.array(z.unknown()) }))) })]),
});

/** It claims to be JSON-RPC and has no method. Servers also print logs as JSON, which do no harm. */
function isMalformedAnswer(error: Error): boolean {
  const problems = mismatch.safeParse(error).data?.issues[0].errors.flat() ?? [];
  const faulty = problems.map(({ path }) => path[0]);
  return faulty.includes('method') && !faulty.includes('jsonrpc');
}
