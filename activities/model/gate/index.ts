import type { Clock } from '../../../src/clock';
import type { ModelFault } from '../../../src/core/model/faults';
import { userMessage } from '../../../src/core/transcript/messages';
import type { Provider } from '../../providers/provider';
import { Gate } from './gate';

const PROBE_TIMEOUT_MS = 5000;

/** A worker's gates, one for each model. */
export class Gates {
  private readonly byModel = new Map<string, Gate>();

  constructor(private readonly provider: Provider) {}

  for(model: string, clock: Clock): Gate {
    const gate = this.byModel.get(model) ?? new Gate(clock, () => this.probe(model, clock));
    this.byModel.set(model, gate);
    return gate;
  }

  /** Counting tokens is free. A client or a gateway that lacks it says nothing either way. */
  private async probe(model: string, clock: Clock): Promise<ModelFault | undefined> {
    const request = { model, messages: [userMessage('.')] };
    try {
      await this.provider.count?.(request, { timeoutMs: PROBE_TIMEOUT_MS });
      return undefined;
    } catch (error) {
      const fault = this.provider.fault(error, clock.now());
      return fault.errorClass === 'transient' && fault.outage ? fault : undefined;
    }
  }
}
