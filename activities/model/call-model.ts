import { atMostFor, chargeFor } from '../../src/core/budget/charge';
import { promptTokensOf, type Charge } from '../../src/core/budget/cost';
import { INTERRUPTED } from '../../src/core/conversation/stop';
import { connectFailure, type ModelFault } from '../../src/core/model/faults';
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
import { sentence } from '../../src/core/text';
import { withDeadline } from '../attempts';
import { cancelledByStop, currentRun, refuseReset, runKey, type Host } from '../host';
import type { Completion, Provider } from '../providers/provider';
import type { Pass } from './gate';
import { cleaned, prepare, received, type ModelOptions, type Prepared } from './prepare';

/** A heartbeat carries the end of the text so far, for anyone who follows the run. */
const LIVE_CHARACTERS = 8000;
/** A stream that has lasted this long shows that the provider is working, however it ends. */
const HEALTHY_STREAM_MS = 3000;

const answered = new WeakSet<Provider>();

/** Also tells an address that was mistyped from a provider that is down: the first has never answered. */
function faultOf(provider: Provider, error: unknown, now: number, sentTo?: string): ModelFault {
  const [fault, failure] = [provider.fault(error, now, sentTo), connectFailure(error)];
  if (!failure) answered.add(provider);
  const { origin } = provider;
  return failure && origin && !answered.has(provider)
    ? { ...fault, unreached: { origin, ...failure } }
    : fault;
}

export async function callModel(
  options: ModelOptions,
  input: ModelAttempt,
  host: Host,
): Promise<Timed<ModelOutcome>> {
  refuseReset(host, input.checkpoint);
  const { providers, gates, prefixes, lateBills, redact, onText } = options;
  const { clock, here } = host;
  const { route, maxTokens, aside: side, ticket = { since: clock.now() }, idleMs } = input;
  const provider = providers.for(route);
  const gate = gates.for(route, clock);
  const live: LiveText = {
    run: currentRun(host),
    attempt: `${here.runId}/${here.activityId}`,
    turn: input.checkpoint.turns + 1,
    offset: 0,
    text: '',
  };
  let place: 'not sent' | 'at the gate' | 'sent' = 'not sent';
  let begun: Pick<ModelFault, 'promptTokens' | 'atMost'> = {};
  let prepared: Prepared | undefined;
  let said = input.said ?? '';
  /** The request in flight. */
  let stream: { charge: Promise<Charge | undefined>; abort: AbortController } | undefined;
  host.heartbeatWith(() => ({ ...live, atMost: begun.atMost }));

  const described = (fault: ModelFault): ModelFault => ({
    ...cleaned(redact, fault),
    ...begun,
    unbilled: place !== 'sent' || fault.unbilled,
  });

  function hear(text: string) {
    if (side?.purpose === 'summary' || host.stopped.aborted) return;
    said += text;
    onText?.({ ...live, offset: live.offset + live.text.length, text });
    const all = live.text + text;
    live.text = all.slice(-LIVE_CHARACTERS);
    live.offset += all.length - live.text.length;
    host.showLive();
  }

  /** The rest of a long thought reaches a page with the whole reply. */
  function hearThinking(text: string) {
    const { thinking = '' } = live;
    if (!input.reasoning || side || host.stopped.aborted || thinking.length > 2 * LIVE_CHARACTERS) return;
    live.thinking = thinking + text;
    host.showLive();
  }

  async function send({ context, request }: Prepared, pass: Pass, signal: AbortSignal): Promise<ModelReply> {
    let stopTimer: (() => void) | undefined;
    const abort = new AbortController();
    signal.addEventListener('abort', () => isLeftRunning() || abort.abort(signal.reason));
    const sending = provider
      .send(request, {
        signal: abort.signal,
        idleMs,
        clock,
        onText: hear,
        onThinking: hearThinking,
        onStart(start, headers) {
          const seen = chargeFor({ usage: start.usage }, route);
          begun = {
            promptTokens: seen && promptTokensOf(seen),
            atMost: input.soft ? undefined : atMostFor(start, route, maxTokens),
          };
          prefixes.of(route.model, context.prompt).cached(clock.now(), context.prompt.ttl);
          // So that a watcher can ask for the text before it comes, and a crash is charged no more than `atMost`.
          if (!side) host.showLive();
          answered.add(provider);
          pass.accepted(headers && provider.rateLimits?.(headers));
          stopTimer = clock.after(HEALTHY_STREAM_MS, () => pass.succeeded());
        },
      })
      .finally(() => stopTimer?.());
    stream = {
      charge: sending.then((whole) => chargeFor(whole, route, clock.now())).catch(() => undefined),
      abort,
    };
    const completion = await sending.finally(() => (stream = undefined));
    pass.succeeded();
    // The context that this activity names is already that of the part that was said.
    signal.throwIfAborted();
    return received(options, input, host, context, completion);
  }

  /** Server tools would go on working, and being billed, so their stream is closed. */
  const isLeftRunning = () => host.stopped.aborted && !host.cancelled.aborted && !input.soft;

  /** What has been said becomes the reply. Thinking and calls are left out, since a part of either is of no use. */
  function soFar(fault: ModelFault): ModelOutcome {
    const open = isLeftRunning() ? stream : undefined;
    if (open)
      lateBills.follow(host, { attempt: live.attempt, charge: open.charge, close: () => open.abort.abort() });
    const billFollows = open && { attempt: live.attempt, atMost: begun.atMost };
    if (!prepared || side || input.paused || said.trim() === '') return { fault, billFollows };
    const part: Completion = { stopReason: INTERRUPTED, content: [{ type: 'text', text: said }] };
    return { reply: received(options, input, host, prepared.context, part), billFollows };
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
        const fault = described(faultOf(provider, error, clock.now(), route.model));
        if (signal.aborted || !pass.failed(fault)) return { fault };
      } finally {
        pass.end();
      }
    }
  }

  async function attempt(signal: AbortSignal): Promise<ModelOutcome> {
    const ready = await prepare(options, input, host);
    if ('fault' in ready) return ready;
    prepared = ready;
    if (input.said) return soFar(described({ errorClass: 'worker_lost', message: 'Nothing had been said.' }));
    const { prompt } = prepared.context;
    if (!prompt.shared) return throughGate(prepared, signal);
    place = 'at the gate';
    const letNextTry = await prefixes.of(route.model, prompt).waitToSend(clock, signal);
    return throughGate(prepared, signal).finally(letNextTry);
  }

  const outcome = await withDeadline<ModelOutcome>(input.said ? host : cancelledByStop(host), {
    deadlineMs: input.deadlineMs,
    run: (signal) =>
      attempt(signal).catch((error) => ({
        fault: { ...described(provider.fault(error, clock.now())), outage: false },
      })),
    interrupted: (fault) =>
      host.stopped.aborted
        ? soFar(described(fault))
        : { fault: { ...described(fault), held: place === 'at the gate' || undefined } },
  });
  const { marks = [] } = prepared ?? {};
  return marks.length > 0 ? { ...outcome, marks } : outcome;
}

export async function countTokens(
  { providers, contexts, files, redact }: ModelOptions,
  request: InputOf<'countTokens'>,
  host: Host,
): Promise<OutputOf<'countTokens'>> {
  const provider = providers.for(request.route);
  const body = requestFor(await contexts.load(host, request.context), request);
  const messages = await files.fill(host, body.messages, request.messages, provider.capabilities(body.model));
  if (!Array.isArray(messages)) return request.needed ? { fault: messages } : null;
  // The API has to read every page of a PDF.
  const options = { timeoutMs: request.needed ? 120_000 : 20_000, signal: host.cancelled };
  try {
    return (await provider.count?.({ ...body, messages }, options)) || null;
  } catch (error) {
    // Without a count the looser bound stands, which is safe.
    const fault = faultOf(provider, error, host.clock.now());
    const { ifUncounted } = provider.capabilities(body.model);
    if (ifUncounted && fault.errorClass === 'validation')
      fault.message = `${sentence(fault.message)} ${ifUncounted}`;
    return fault.outage || request.needed ? { fault: { ...cleaned(redact, fault), unbilled: true } } : null;
  }
}

export async function waitAtGate(
  { gates }: ModelOptions,
  request: GateRequest,
  host: Host,
): Promise<GateAnswer> {
  const { clock, cancelled, stopped, draining } = host;
  const started = clock.now();
  const answer = await gates
    .for(request, clock)
    .waitOutside(runKey(host), request, AbortSignal.any([cancelled, stopped, draining]));
  return { ...answer, elapsedMs: clock.now() - started };
}
