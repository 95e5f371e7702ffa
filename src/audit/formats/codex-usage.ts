// What the requests of a Codex session cost. Each may be recorded twice: by a running total, and by itself.
import { isUnique } from '../copies';
import { costOf } from '../cost';
import { countOf, fieldsOf, stringOf, type Fields } from '../fields';
import type { Charge } from '../recording';

const FIELDS = ['input_tokens', 'cached_input_tokens', 'output_tokens'];
/** How many sessions back a copy is traced. */
const MOST_ANCESTORS = 8;

const countsOf = (usage: unknown) => FIELDS.map((field) => countOf(fieldsOf(usage)[field]));
const same = (a: number[], b?: number[]) => a.join() === b?.join();

export class CodexUsage {
  model: unknown;
  /** The id of this session, and then of those that it was forked from. */
  readonly lineage: string[] = [];
  private total?: number[];
  private recorded = 0;
  private lastResponse?: string;
  /** The last charge, while it has been recorded in only one of the two ways. */
  private single?: { charge: Charge; by: 'total' | 'record'; counts: number[] };

  /** A fork names its parent, and may hold a copy of its parent's own header. */
  readHeader({ id, forked_from_id, parent_thread_id, subagent_history_start_ordinal }: Fields): void {
    const copiesParent = subagent_history_start_ordinal !== undefined;
    for (const each of [id, forked_from_id, copiesParent && parent_thread_id].map(stringOf))
      if (each && !this.lineage.includes(each) && this.lineage.length <= MOST_ANCESTORS)
        this.lineage.push(each);
  }

  /** Whatever is recorded next is of another request. */
  nextMessage(): void {
    this.single = undefined;
  }

  /** The event repeats, so only the growth of its total counts. A resumed session may start the total again. */
  readTotal({ total_token_usage, last_token_usage }: Fields): Charge | undefined {
    const [before, total] = [this.total, countsOf(total_token_usage)];
    if (!total_token_usage || same(total, before)) return undefined;
    this.total = total;
    const last = last_token_usage ? countsOf(last_token_usage) : undefined;
    const goesOn = before && total[0]! >= before[0]! && !same(total, last);
    const counts = goesOn ? total.map((count, at) => count - before[at]!) : (last ?? total);
    // A copy has new times, but the same totals.
    return this.charge('total', counts, this.keysOf(total.join()));
  }

  readRecord({ usage, response_id }: Fields): Charge | undefined {
    const [counts, response] = [countsOf(usage), stringOf(response_id)];
    if (response !== undefined && response === this.lastResponse) return undefined;
    this.lastResponse = response;
    this.recorded += counts[0]! + counts[2]!;
    const keys = isUnique(response) ? [response] : this.keysOf(`${response ?? this.recorded}`);
    return this.charge('record', counts, keys);
  }

  private keysOf(name: string): string[] {
    return this.lineage.map((id) => `${id} ${name}`);
  }

  private charge(by: 'total' | 'record', counts: number[], keys: string[]): Charge | undefined {
    const { single } = this;
    // A total that follows records sums them up.
    if (single && single.by !== by && (by === 'total' || same(counts, single.counts))) {
      single.charge.keys.push(...keys);
      this.single = undefined;
      return undefined;
    }
    const [input = 0, cached = 0, output] = counts;
    const usage = { input_tokens: input - cached, cache_read_input_tokens: cached, output_tokens: output };
    const cost = costOf(this.model, usage);
    if (!cost) return undefined;
    this.single = { charge: { keys, cost }, by, counts };
    return this.single.charge;
  }
}
