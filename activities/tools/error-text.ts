// What a thrown error tells the model. HTTP clients keep the reason in the response's body, beside the credentials.
import { types } from 'node:util';
import stringify from 'safe-stable-stringify';
import { redactor } from '../../src/agent/secrets';
import { realClock, within } from '../../src/clock';
import { causesOf, messageOf } from '../../src/core/errors';
import { isRecord } from '../../src/core/json';
import { cut } from '../../src/core/text';
import { statusOf } from '../../src/core/tools/error-classes';

/** A gateway's error page can be long, and says little. */
const SHOWN_BYTES = 4096;
const READ_BYTES = 64 * 1024;
const LONGEST_READ_MS = 2000;

const SECRET_NAME = /auth|cookie|credential|key|passw|secret|session|sig|token/i;
const SECRET_IN_URL = /([?&][\w.-]*(?:auth|credential|key|passw|secret|sig|token)[\w.-]*=)[^&\s"']+/gi;
const PASSWORD_IN_URL = /(:\/\/[^\s/:@]*:)[^\s/@]+(?=@)/g;
/** Octokit hides the token in its copy of the request, so an echo of it can be known only by its form. */
const TOKEN = /\b(Bearer |Basic |token (?=g(?:h[a-z]|ithub)_))(?![a-z]+\b(?![\w-]))[\w.~+/=-]{8,}/g;
const OF_THE_EXCHANGE = /headers?$|^(config|options|request|req|\$?response)$/i;

const field = (value: unknown, ...path: string[]): unknown =>
  path.reduce((inner, key) => (isRecord(inner) ? inner[key] : undefined), value);

/** The body of the failed response that an error, or one of its causes, is about. */
export async function bodyText(error: unknown): Promise<string> {
  const bodies = causesOf(error).map((cause) => (statusOf(cause) === undefined ? undefined : bodyOf(cause)));
  const body = bodies.find((found) => found !== undefined);
  return body === undefined ? '' : (await textOf(body)).trim();
}

export function errorText(error: unknown, body: string): string {
  const causes = causesOf(error);
  const said = wordsOf(error);
  if (!causes.some((cause) => statusOf(cause) !== undefined || credentialsOf(cause).length > 0)) return said;

  // A server may repeat the credentials that it was sent, and a client's message may hold the URL.
  const redact = redactor(causes.flatMap(credentialsOf));
  const clean = (text: string) =>
    [SECRET_IN_URL, PASSWORD_IN_URL, TOKEN].reduce(
      (left, secret) => left.replace(secret, '$1[redacted]'),
      redact(text),
    );
  if (said.includes(body) || body === '{}') return clean(said);
  return `${clean(said)}\nResponse body: ${cut(clean(body), SHOWN_BYTES)}`;
}

function wordsOf(error: unknown): string {
  const causes = causesOf(error);
  const [outer] = causes;
  if (!outer) return messageOf(error);
  if (!causes.some(({ message }) => typeof message === 'string')) {
    const status = statusOf(outer);
    const fields =
      stringify(error, (key, value: unknown) => (OF_THE_EXCHANGE.test(key) ? undefined : value)) ?? '';
    return status && fields === '{}' ? `HTTP ${status}` : fields;
  }
  // The AWS SDK has already read the body, into the error's name and message.
  const message = messageOf(error);
  const name = field(
    causes.find((cause) => '$metadata' in cause),
    'name',
  );
  return typeof name === 'string' && name !== 'Error' && !message.includes(name)
    ? `${name}: ${message}`
    : message;
}

/** In turn: ky 2 and ofetch, axios and Octokit, superagent, got and ky, and a thrown Response or an OpenAPI client. */
function bodyOf(error: unknown): unknown {
  const places = [['data'], ['response', 'data'], ['response', 'text'], ['response', 'body'], ['body']];
  return places
    .map((path) => field(error, ...path))
    .find((body) => body !== undefined && body !== null && typeof body !== 'function');
}

async function textOf(body: unknown): Promise<string> {
  if (typeof body === 'string') return body.slice(0, READ_BYTES);
  if (types.isAnyArrayBuffer(body)) return textOf(new Uint8Array(body));
  if (types.isUint8Array(body)) {
    const text = Buffer.from(body.subarray(0, READ_BYTES)).toString();
    return text.includes('\0') ? '' : text;
  }
  if (body instanceof Blob) return textOf(body.stream());
  if (isRecord(body) && Symbol.asyncIterator in body)
    return textOf(await drain(body as AsyncIterable<Uint8Array>));
  return textOf(stringify.configure({ deterministic: false })(body) ?? '');
}

/** As much of a stream as comes soon. A body that never ends must not turn the error into a timeout. */
async function drain(stream: AsyncIterable<Uint8Array | string>): Promise<Uint8Array> {
  const chunks: Buffer[] = [];
  let room = READ_BYTES;
  async function read() {
    for await (const chunk of stream) {
      chunks.push(Buffer.from(chunk));
      room -= chunk.length;
      if (room <= 0) return;
    }
  }
  await within(realClock, LONGEST_READ_MS, read(), () => {}).catch(() => {});
  room = 0;
  return Buffer.concat(chunks);
}

/** The values of the request's secret headers, whole and without their scheme. */
function credentialsOf(error: unknown): string[] {
  return ['config', 'options', 'request']
    .map((holder) => field(error, holder, 'headers'))
    .filter(isRecord)
    .flatMap((headers) =>
      Symbol.iterator in headers ? [...(headers as Iterable<[string, unknown]>)] : Object.entries(headers),
    )
    .flatMap(([name, value]) =>
      SECRET_NAME.test(name) && typeof value === 'string' ? [value, value.replace(/^\w+ /, '')] : [],
    );
}
