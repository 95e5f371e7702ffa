import type { Rulebook } from '../../src/core/rulebook';
import type { ToolRules } from '../../src/core/run/rules';
import { deathsCounted } from '../../src/core/run/transitions/tools';
import { retryTable } from '../../src/core/tools/retries';
import type { Run } from '../run';

/**
 * Whether a call is what kills its worker. Every call that was running at a death is a suspect. Suspects then
 * run one at a time, so that a further death points at one of them.
 */
export class Suspicion {
  private readonly rule: Rulebook['deaths'];

  constructor(
    private readonly run: Run,
    private readonly tool: ToolRules,
    private readonly call: string,
  ) {
    // Someone who has raised these retries expects their workers to die often.
    const expectsDeaths = (tool.retries.worker_lost ?? 0) > retryTable().worker_lost!;
    this.rule = expectsDeaths ? undefined : run.book.deaths;
  }

  get isSuspect(): boolean {
    return this.deaths > 0;
  }

  /** Why the call must not run again, if it must not. */
  get verdict(): { why: string; advice: string } | undefined {
    const { rule, deaths } = this;
    return rule && deaths >= rule.most ? rule.says(this.tool.name, deaths) : undefined;
  }

  /** Takes in how an attempt ended, and gives the verdict. */
  weigh({ died, alone }: { died: boolean; alone?: boolean }): Suspicion['verdict'] {
    const { run, deaths, call } = this;
    if (!this.rule || run.runtime.cancelled) return undefined;
    if (died && (alone || deaths === 0)) run.apply(deathsCounted, call, deaths + 1);
    else if (!died && deaths > 0) run.apply(deathsCounted, call, 0);
    const { verdict } = this;
    if (verdict) run.warn(this.tool.name, verdict.why);
    return verdict;
  }

  private get deaths(): number {
    return this.run.state.deaths?.[this.call] ?? 0;
  }
}
