import { defaultClient, Providers } from '../../activities/providers';
import { compileAgents, type Agents } from '../../src/agent/compile-agent';
import { redactor } from '../../src/agent/secrets';
import { formatNano, toNano, toUsd } from '../../src/core/budget/money';
import { UsageError } from '../../src/core/errors';
import { plural } from '../../src/core/text';
import { checkCluster } from '../doctor/cluster';
import { passes, type Check } from '../doctor/finding';
import { checkModels, checksWithout } from '../doctor/model';
import type { Purse, Subject } from '../doctor/probe';
import type { AgentFlags, CommonFlags } from '../input/flags';
import { agentsFor, type AgentFile } from '../input/load';
import { colors, EXIT, plain, printJson, typable } from '../output/terminal';
import { writeOut } from '../output/stdout';

interface Flags extends CommonFlags, Pick<AgentFlags, 'agent' | 'model'> {
  maxUsd: number;
}

export default async function doctor(flags: Flags): Promise<number> {
  const file = await agentsFor(flags);
  const purse = { limit: toNano(flags.maxUsd), spent: 0 };
  const served = flags.agent === undefined ? [] : file.agents.map(({ name }) => name);
  const checks = (await Promise.all([checkAgents(file, purse), checkCluster(flags, served)])).flat();
  if (flags.json) {
    printJson({
      checks: checks.map((check) => ({ name: check.name, ok: passes(check), detail: typable(check.detail) })),
      usd: toUsd(purse.spent),
    });
  } else show(checks, purse);
  return checks.every(passes) ? 0 : EXIT.failed;
}

/** Throws at once for an agent that is invalid. A missing price or key is a finding. */
function checkAgents({ agents, anthropic }: AgentFile, purse: Purse): Check[] | Promise<Check[]> {
  let compiled;
  try {
    compiled = compileAgents(agents, anthropic);
    return checkModels(subjectsOf(compiled, anthropic), purse);
  } catch (error) {
    if (!(error instanceof UsageError && (compiled || error.code === 'no-price'))) throw error;
    return checksWithout(compiled ? 'key' : 'price', { verdict: 'failed', detail: error.message });
  }
}

/** Each model once, those of fallbacks and subagents too. */
function subjectsOf(agents: Agents, client: AgentFile['anthropic']): Subject[] {
  const uses = [...agents.values()].flatMap(({ models, rules }) =>
    // As in a run, a fallback gets no effort.
    models.map((model, at) => ({ model, effort: at === 0 ? rules.effort : undefined })),
  );
  // Options that softLimit lets through could pass the doctor's limit too.
  for (const { model } of uses) if (model.route.via?.soft) model.providerOptions = undefined;
  const providers = new Providers(agents, { client: client ?? defaultClient(agents) });
  const redact = redactor(providers.all.flatMap(({ secrets }) => secrets));
  const all = uses.map(({ model: { route }, effort }) => ({
    provider: providers.for(route),
    route,
    effort,
    redact,
  }));
  return all.filter(
    (one) =>
      one === all.find(({ provider, route }) => provider === one.provider && route.model === one.route.model),
  );
}

const MARKS = { ok: 'green', note: 'yellow', failed: 'red', untried: 'dim' } as const;

function show(checks: Check[], { spent, limit }: Purse): void {
  const width = Math.max(...checks.map(({ name }) => name.length));
  for (const { verdict, name, detail } of checks) {
    const mark = verdict.padEnd(8);
    const line = plain(`${name.padEnd(width)}  ${typable(detail)}`);
    writeOut(`${process.stdout.isTTY ? colors[MARKS[verdict]](mark) : mark} ${line}\n`);
  }
  const count = (verdict: Check['verdict']) => checks.filter((check) => check.verdict === verdict).length;
  const failures = count('failed') > 0 ? `${plural(count('failed'), 'check')} failed` : 'Nothing failed';
  const sum =
    count('untried') > 0 ? `${failures}, and ${count('untried')} could not be tried.` : `${failures}.`;
  writeOut(`\n${sum} This cost up to ${formatNano(spent)}. The limit was ${formatNano(limit)}.\n`);
}
