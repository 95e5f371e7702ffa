import { providerOf } from '../../src/agent/provider';
import { atMostFor, chargeFor, promptTokensOf } from '../../src/core/budget/cost';
import { modelFault, type ModelFault } from '../../src/core/model/faults';
import { requestFor } from '../../src/core/model/request';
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
import { withDeadline } from '../deadline';
import { currentRun, refuseReset, type Host } from '../host';
import { runKey } from '../run-key';
import { faultOf, noteAnswer } from './address';
import { requestOptions } from './client';
import type { Pass } from './gate/gate';
import { cleaned, prepare, received, type ModelOptions, type Prepared } from './prepare';
import { streamMessage } from './stream';

/** A heartbeat carries the end of the text so far, for anyone who follows the run. */
const LIVE_CHARACTERS = 8000;
/** A stream that has lasted this long shows that the provider is working, however it ends. */
const HEALTHY_STREAM_MS = 3000;

export async function callModel(
  options: ModelOptions,
  input: ModelAttempt,
  host: Host,
): Promise<Timed<ModelOutcome>> {
  refuseReset(host, input.checkpoint);
  const { client, gates, prefixes, redact, onText } = options;
  const { clock, here } = host;
  const { route, maxTokens, aside: side, ticket = { since: clock.now() }, idleMs } = input;
  const onCloud = providerOf(client, route.model).cloud !== undefined;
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
    ...cleaned(redact, fault),
    ...begun,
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

  async function send({ context, params }: Prepared, pass: Pass, signal: AbortSignal): Promise<ModelReply> {
    let stopTimer: (() => void) | undefined;
    const message = await streamMessage(
      client,
      params,
      { signal, idleMs },
      {
        onText: hear,
        onStart(start, headers) {
          const seen = chargeFor({ usage: start.usage }, route);
          begun = {
            promptTokens: seen && promptTokensOf(seen),
            atMost: input.soft ? undefined : atMostFor(start, route, maxTokens),
          };
          prefixes.of(route.model, context.prompt).cached(clock.now(), context.prompt.ttl);
          noteAnswer(client);
          pass.accepted(headers);
          stopTimer = clock.after(HEALTHY_STREAM_MS, () => pass.succeeded());
        },
      },
    ).finally(() => stopTimer?.());
    pass.succeeded();
    return received(options, input, host, context, message);
  }

  async function throughGate(prepared: Prepared, signal: AbortSignal): Promise<ModelOutcome> {
    for (;;) {
      place = 'at the gate';
      const pass = await gate.enter(runKey(host), ticket, signal);
      if ('errorClass' in pass) return { fault: pass };
      try {
        signal.throwIfAborted();
        place = 'sent';
        return { reply: await send(prepared, pass, signal) };
      } catch (error) {
        const fault = described(faultOf(client, error, clock.now(), { onCloud }));
        if (signal.aborted || !pass.failed(fault)) return { fault };
      } finally {
        pass.end();
      }
    }
  }

  async function attempt(signal: AbortSignal): Promise<ModelOutcome> {
    const prepared = await prepare(options, input, host);
    if ('fault' in prepared) return prepared;
    marks = prepared.marks;
    const { prompt } = prepared.context;
    if (!prompt.shared) return throughGate(prepared, signal);
    place = 'at the gate';
    const letNextTry = await prefixes.of(route.model, prompt).waitToSend(clock, signal);
    return throughGate(prepared, signal).finally(letNextTry);
  }

  const outcome = await withDeadline<ModelOutcome>(host, {
    deadlineMs: input.deadlineMs,
    run: (signal) =>
      attempt(signal).catch((error) => ({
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
    const fault = faultOf(client, error, host.clock.now());
    return fault.outage || request.needed ? { fault: { ...cleaned(redact, fault), unbilled: true } } : null;
  }
}

export async function waitAtGate(
  { gates }: ModelOptions,
  request: GateRequest,
  host: Host,
): Promise<GateAnswer> {
  const { clock, cancelled, draining } = host;
  const started = clock.now();
  const answer = await gates
    .for(request.model, clock)
    .waitOutside(runKey(host), request, AbortSignal.any([cancelled, draining]));
  return { ...answer, elapsedMs: clock.now() - started };
}
