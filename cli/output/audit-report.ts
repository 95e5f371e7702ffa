// What `audit` prints of a run, and of all runs together.
import type { Audit } from '../../src/audit/audit';
import type { AuditedRun } from '../../src/audit/audit-file';
import { addCosts, type Cost } from '../../src/audit/cost';
import { formatNano, toUsd } from '../../src/core/budget/money';
import { oneLine, plural } from '../../src/core/text';

const count = (number: number) => number.toLocaleString('en-US');

function costText({ nano, tokens, unpricedTokens, unpricedModels }: Cost): string {
  const unpriced = `${count(unpricedTokens)} tokens at an unknown price (${oneLine(unpricedModels.join(', '), 200)})`;
  if (nano === 0) return unpriced;
  return unpricedTokens > 0
    ? `${formatNano(nano)}, plus ${unpriced}`
    : `${formatNano(nano)} (${count(tokens)} tokens)`;
}

const costJson = (cost?: Cost) =>
  cost
    ? {
        usd: cost.nano > 0 ? toUsd(cost.nano) : null,
        tokens: cost.tokens,
        unpricedTokens: cost.unpricedTokens,
      }
    : null;

export const runJson = ({ id, format, whole, fresh }: AuditedRun) => ({
  id,
  ...whole,
  cost: costJson(whole.cost),
  costAfterStop: costJson(whole.costAfterStop),
  repeatedTurns: whole.turns - fresh.turns,
  format,
});

export function runText(id: string, outcome: Audit): string {
  const { turns, warnedAtTurn, stoppedAtTurn, stops, turnsAfterStop, costAfterStop } = outcome;
  const stop = stoppedAtTurn ? `, stopped at ${stoppedAtTurn}` : '';
  const alarms = warnedAtTurn ? `warned at turn ${warnedAtTurn}${stop}` : `stopped at turn ${stoppedAtTurn}`;
  const line = `${oneLine(id, 400)}: ${alarms} of ${turns} (${outcome.rule}: ${oneLine(outcome.message ?? '', 200)})`;
  if (!costAfterStop) return line;
  const after = stops > 1 ? `its ${stops} stops` : 'the stop';
  return `${line}\n  The ${plural(turnsAfterStop, 'turn')} after ${after} cost ${costText(costAfterStop)}.`;
}

export class Total {
  private runs = 0;
  private warned = 0;
  private stopped = 0;
  private saved = 0;
  private repeated = 0;
  private cost?: Cost;
  private costAfterStop?: Cost;

  add({ whole, fresh }: AuditedRun): void {
    this.runs += 1;
    this.warned += whole.warnedAtTurn ? 1 : 0;
    this.stopped += whole.stoppedAtTurn ? 1 : 0;
    this.saved += fresh.turnsAfterStop;
    this.repeated += whole.turns - fresh.turns;
    this.cost = addCosts(this.cost, fresh.cost);
    this.costAfterStop = addCosts(this.costAfterStop, fresh.costAfterStop);
  }

  text(): string {
    const { runs, warned, stopped, saved, repeated, cost, costAfterStop } = this;
    return [
      `${plural(runs, 'run')}: ${warned} warned, ${stopped} stopped, ${plural(saved, 'turn')} saved.`,
      costAfterStop && `The turns after a stop cost ${costText(costAfterStop)}.`,
      cost && `All turns with recorded usage cost ${costText(cost)}.`,
      repeated > 0 && `Not counted again: ${plural(repeated, 'turn')} that an earlier run also holds.`,
    ]
      .filter(Boolean)
      .join('\n');
  }
}
