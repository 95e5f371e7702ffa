import { Settled, wholeText } from '../../activities/tools/results';
import { noResults } from '../agent/define';
import type { RecordedCall } from '../cases/case';
import { callFingerprint } from '../core/tools/calls';
import type { Effect } from '../core/tools/effects';

interface Asked {
  /** The same for each attempt at one call. */
  key: string;
  agent: string;
  name: string;
  /** The arguments, in each form that the recording may have them in. */
  inputs: unknown[];
  effect: Effect;
}

/** The recorded calls of a case, for one run of it. Identical calls get their results in order. */
export class Recording {
  private readonly alike = new Map<string, { unused: RecordedCall[]; last?: RecordedCall }>();
  private readonly given = new Map<string, RecordedCall | undefined>();

  constructor(calls: RecordedCall[] = []) {
    for (const call of calls) {
      const fingerprint = callFingerprint(call);
      if (!this.alike.has(fingerprint)) this.alike.set(fingerprint, { unused: [] });
      this.alike.get(fingerprint)!.unused.push(call);
    }
  }

  answer(asked: Asked): Settled | undefined {
    if (!this.given.has(asked.key)) this.given.set(asked.key, this.take(asked));
    const call = this.given.get(asked.key);
    return call && settled(call);
  }

  private take({ agent, name, inputs, effect }: Asked): RecordedCall | undefined {
    const alike = inputs.map((input) => this.alike.get(callFingerprint({ name, input }))).find(Boolean);
    if (!alike) return undefined;
    const own = alike.unused.findIndex((call) => (call.agent ?? agent) === agent);
    const [next] = alike.unused.splice(Math.max(0, own), 1);
    if (next) return (alike.last = next);
    // One more write than was recorded is one more effect, which the last result would hide.
    return effect === 'read' || effect === 'idempotent' ? alike.last : undefined;
  }
}

function settled({ result, status, errorClass = 'unknown', advice, outcome }: RecordedCall): Settled {
  if (status === 'error')
    return new Settled(undefined, { status, text: wholeText(result), errorClass, advice, outcome });
  return new Settled(status === 'no_results' ? noResults(wholeText(result)) : result);
}
