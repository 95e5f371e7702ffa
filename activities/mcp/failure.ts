// Reads an error of the MCP SDK: its class, and whether the server can have acted.
import {
  AuthorizationServerMismatchError,
  InsufficientScopeError,
  OAuthError,
  ProtocolError,
  ProtocolErrorCode,
  SdkError,
  SdkErrorCode,
  SdkHttpError,
  SseError,
  UnauthorizedError,
} from '@modelcontextprotocol/client';
import type { McpServer } from '../../src/agent/compile-mcp-server';
import { ToolFailure } from '../../src/agent/define';
import { causesOf, messageOf } from '../../src/core/errors';
import { formatDuration, oneLine, sentence } from '../../src/core/text';
import { classify, type ErrorClass } from '../../src/core/tools/error-classes';
import type { Exchange } from './http';

const BY_CODE: Record<number | string, ErrorClass> = {
  [SdkErrorCode.ConnectionClosed]: 'transient',
  [SdkErrorCode.NotConnected]: 'transient',
  [SdkErrorCode.RequestTimeout]: 'transient',
  [SdkErrorCode.ClientHttpUnexpectedContent]: 'transient',
  // A closed connection and a timeout, as a gateway passes them on.
  [-32000]: 'transient',
  [-32001]: 'transient',
  [ProtocolErrorCode.InvalidParams]: 'validation',
  [ProtocolErrorCode.MethodNotFound]: 'validation',
  [ProtocolErrorCode.UnsupportedProtocolVersion]: 'validation',
};

const TURNED_AWAY = [401, 403, 404, 429];
const NEVER_SENT = /^(ECONNREFUSED|ENOTFOUND|EAI_AGAIN|UND_ERR_CONNECT_TIMEOUT)$/;

/** Over HTTP, revision 2026-07-28 sends this error inside a 404. */
export const isUnknownMethod = (error: unknown): boolean =>
  error instanceof ProtocolError
    ? error.code === Number(ProtocolErrorCode.MethodNotFound)
    : error instanceof SdkHttpError && /"code"\s*:\s*-32601/.test(error.message);

export function isForgotten(error: unknown, { accepted, refusal }: Exchange): boolean {
  if (accepted || isUnknownMethod(error) || error instanceof OAuthError) return false;
  return (
    refusal?.status === 404 || (refusal?.status === 400 && /session|not initialized/i.test(messageOf(error)))
  );
}

export function didNothing(error: unknown, exchange: Exchange): boolean {
  if (exchange.accepted) return false;
  return (
    isSignIn(error) ||
    isForgotten(error, exchange) ||
    TURNED_AWAY.includes(exchange.refusal?.status ?? 0) ||
    causesOf(exchange.unreachable).some(({ code }) => NEVER_SENT.test(String(code)))
  );
}

const isSignIn = (error: unknown) =>
  [OAuthError, UnauthorizedError, AuthorizationServerMismatchError].some((kind) => error instanceof kind);

export interface Failed {
  error: unknown;
  exchange: Exchange;
  nothingHappened: boolean;
  /** What a process that has ended wrote to stderr. */
  stderr?: string;
}

/** `what` follows the server's name, as in "did not start". */
export function failure(server: McpServer, what: string, failed: Failed): ToolFailure {
  const { name, command, cwd, redact, oauth, authProvider } = server;
  const { error, exchange, nothingHappened, stderr = '' } = failed;
  const { refusal } = exchange;
  const missing = command && causesOf(error)[0]?.code === 'ENOENT';
  const errorClass = missing ? 'validation' : classOf(error, exchange);
  const retryAfterMs = refusal && classify(refusal, Date.now()).retryAfterMs;
  const why = missing
    ? `there is no command "${command}"${cwd ? ', or no such cwd' : ''}`
    : `${isSignIn(error) ? 'signing in failed: ' : ''}${messageOf(error)}`;
  const sentences = [
    `The MCP server "${name}" ${what}${refusal ? ` (HTTP ${refusal.status})` : ''}:`,
    sentence(oneLine(redact(why), 600).replace(/:$/, '')),
    retryAfterMs && `It asks for a wait of ${formatDuration(retryAfterMs)}.`,
    errorClass === 'auth' && !oauth && !authProvider && 'Check its headers, or set oauth or authProvider.',
    stderr.trim() && `It said: ${oneLine(redact(stderr).slice(-400), 400)}`,
  ];
  return new ToolFailure(sentences.filter(Boolean).join(' '), { errorClass, nothingHappened, retryAfterMs });
}

function classOf(error: unknown, { accepted, refusal, unreachable }: Exchange): ErrorClass {
  const byStatus = refusal && classify({ ...refusal, message: messageOf(error) }, 0).errorClass;
  if (byStatus === 'rate_limit' || byStatus === 'transient') return byStatus;
  if (error instanceof InsufficientScopeError) return 'permission';
  if (isSignIn(error)) return 'auth';
  if (byStatus && !accepted) return byStatus;
  if (unreachable) return classify(unreachable, 0).errorClass;
  if (error instanceof ProtocolError || error instanceof SdkError) return BY_CODE[error.code] ?? 'unknown';
  // A reply that broke off or cannot be read leaves it open what the server did.
  return accepted || error instanceof SseError ? 'transient' : classify(error, 0).errorClass;
}
