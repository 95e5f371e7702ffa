import type { Agent } from '../../src/agent/define';
import { freezeVars } from '../../src/agent/vars';
import { messageOf, UsageError } from '../../src/core/errors';

/** Refuses vars that the worker would, before anything starts. */
export async function checkVars({ name, vars: schema }: Agent, vars: object | undefined): Promise<void> {
  if (!schema) return;
  await freezeVars(schema, vars ?? {}, `Cannot run "${name}"`).catch((error) => {
    throw vars ? error : new UsageError(`${messageOf(error)}\nGive them with --vars JSON.`);
  });
}
