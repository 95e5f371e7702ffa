import { providerOf } from '../../src/agent/provider';
import type { Redact } from '../../src/agent/secrets';
import { atMostFor, chargeFor, promptTokensOf } from '../../src/core/budget/cost';
import { EPHEMERAL, marksFor, withMarks } from '../../src/core/conversation/cache-marks';
import { extend, freshSize, type Context } from '../../src/core/conversation/context';
import { modelFault, type ModelFault } from '../../src/core/conversation/model-faults';
import type {
  GateAnswer,
  GateRequest,
  InputOf,
  LiveText,
  ModelAttempt,
  ModelOutcome,
  ModelReply,
  OutputOf,
  Timed,
} from '../../src/core/run/protocol';
import { requestFor } from '../../src/core/run/request';
import { cut } from '../../src/core/text';
import type { Files } from '../attachments';
import { withDeadline } from '../deadline';
import { currentRun, refuseReset, type Host } from '../host';
import { requestOptions, type ModelClient } from './client';
import type { Contexts } from './contexts';
import type { Gates } from './gate';
import type { Pass } from './gate/gate';
import { replyOf } from './reply';
import { streamMessage } from './stream';

export interface ModelOptions {
  client: ModelClient;
  contexts: Contexts;
  files: Files;
  gates: Gates;
  redact: Redact;
  onText?: (live: LiveText) => void;
}

type Params = ReturnType<typeof requestFor>;

/** A heartbeat carries the end of the text so far, for anyone who follows the run. */
const LIVE_CHARACTERS = 8000;
/** A stream that has lasted this long shows that the provider is working, however it ends. */
const HEALTHY_STREAM_MS = 3000;

export async function callModel(
  { client, contexts, files, gates, redact, onText }: ModelOptions,
  input: ModelAttempt,
  host: Host,
): Promise<Timed<ModelOutcome>> {
  refuseReset(host, input.checkpoint);
  const { clock, here } = host;
  const { route, maxTokens, aside: side, ticket = { since: clock.now() }, idleMs } = input;
  const provider = providerOf(client, route.model);
  const onCloud = provider.cloud !== undefined;
  const { container } = input.checkpoint;
  // One that has expired would fail the request, and without it the API makes a new one.
  const sameContainer = container &&
    !(Date.parse(container.expiresAt) <= clock.now()) && { container: container.id };
  const gate = gates.for(route.model, clock);
  const live: LiveText = {
    run: currentRun(host),
    attempt: `${here.runId}/${here.activityId}`,
    turn: input.checkpoint.turns + 1,
    offset: 0,
    text: '',
  };
  let place: 'not sent' | 'at the gate' | 'sent' = 'not sent';
  let begun: Pick<ModelFault, 'promptTokens' | 'atMost'> = {};
  let marks: number[] = [];
  host.heartbeatWith(() => ({ ...live, atMost: begun.atMost }));

  const described = (fault: ModelFault): ModelFault => ({
    ...fault,
    ...begun,
    message: cut(redact(fault.message), 2000),
    unbilled: place !== 'sent' || fault.unbilled,
  });

  function hear(text: string) {
    if (side?.purpose === 'summary') return;
    onText?.({ ...live, offset: live.offset + live.text.length, text });
    const all = live.text + text;
    live.text = all.slice(-LIVE_CHARACTERS);
    live.offset += all.length - live.text.length;
    host.showLive();
  }

  async function send(
    context: Context,
    params: Params,
    pass: Pass,
    signal: AbortSignal,
  ): Promise<ModelReply> {
    let stopTimer: (() => void) | undefined;
    const message = await streamMessage(
      client,
      { ...params, ...sameContainer, ...(!onCloud && { cache_control: EPHEMERAL }), max_tokens: maxTokens },
      { signal, idleMs },
      {
        onText: hear,
        onStart(start, headers) {
          const seen = chargeFor({ usage: start.usage }, route);
          begun = {
            promptTokens: seen && promptTokensOf(seen),
            atMost: input.soft ? undefined : atMostFor(start, route, maxTokens),
          };
          pass.accepted(headers);
          stopTimer = clock.after(HEALTHY_STREAM_MS, () => pass.succeeded());
        },
      },
    ).finally(() => stopTimer?.());
    pass.succeeded();

    const reply = replyOf(message);
    const next = extend(context, input.messages, reply.content, side);
    const size = side?.purpose === 'summary' ? freshSize(next) : undefined;
    return { ...reply, charge: chargeFor(message, route), context: contexts.keep(host, next), size };
  }

  async function throughGate(signal: AbortSignal): Promise<ModelOutcome> {
    const context = await contexts.load(host, input.checkpoint.context);
    const params = requestFor(context, input);
    const filled = await files.fill(host, params.messages, input.messages, provider);
    if (!Array.isArray(filled)) return { fault: filled };
    marks = marksFor(filled, side?.excerptBytes ? 0 : Math.max(0, context.messages.length - 1), onCloud);
    const messages = withMarks(filled, marks);
    for (;;) {
      place = 'at the gate';
      const pass = await gate.enter(here.workflowId, ticket, signal);
      if ('errorClass' in pass) return { fault: pass };
      try {
        signal.throwIfAborted();
        place = 'sent';
        return { reply: await send(context, { ...params, messages }, pass, signal) };
      } catch (error) {
        const fault = described(modelFault(error, clock.now(), { onCloud }));
        if (signal.aborted || !pass.failed(fault)) return { fault };
      } finally {
        pass.end();
      }
    }
  }

  const outcome = await withDeadline<ModelOutcome>(host, {
    deadlineMs: input.deadlineMs,
    run: (signal) =>
      throughGate(signal).catch((error) => ({
        fault: { ...described(modelFault(error, clock.now())), outage: false },
      })),
    interrupted: (fault) => ({ fault: { ...described(fault), held: place === 'at the gate' || undefined } }),
  });
  return marks.length > 0 ? { ...outcome, marks } : outcome;
}

export async function countTokens(
  { client, contexts, files, redact }: ModelOptions,
  request: InputOf<'countTokens'>,
  host: Host,
): Promise<OutputOf<'countTokens'>> {
  const provider = providerOf(client, request.route.model);
  const params = requestFor(await contexts.load(host, request.context), request);
  const messages = await files.fill(host, params.messages, request.messages, provider);
  if (!Array.isArray(messages)) return request.needed ? { fault: messages } : null;
  // The API has to read every page of a PDF.
  const options = { ...requestOptions(client, request.needed ? 120_000 : 20_000), signal: host.cancelled };
  try {
    return (await client.messages.countTokens?.({ ...params, messages }, options))?.input_tokens || null;
  } catch (error) {
    // Without a count the looser bound stands, which is safe.
    const fault = modelFault(error, host.clock.now());
    return fault.outage || request.needed
      ? { fault: { ...fault, message: cut(redact(fault.message), 2000), unbilled: true } }
      : null;
  }
}

export async function waitAtGate(
  { gates }: ModelOptions,
  request: GateRequest,
  host: Host,
): Promise<GateAnswer> {
  const { clock, here, cancelled, draining } = host;
  const started = clock.now();
  const answer = await gates
    .for(request.model, clock)
    .waitOutside(here.workflowId, request, AbortSignal.any([cancelled, draining]));
  return { ...answer, elapsedMs: clock.now() - started };
}
