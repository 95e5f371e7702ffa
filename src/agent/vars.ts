import type { z } from 'zod';
import { messageOf, UsageError } from '../core/errors';
import { varsProblem, type FrozenVars } from '../core/run/vars';
import { asJson } from '../core/tools/parsed';
import { check } from './schemas';

/** Validates a caller's vars. What a default has filled in is frozen with them, where JSON can carry it. */
export async function freezeVars(schema: z.ZodType, given: unknown, subject: string): Promise<FrozenVars> {
  const problem = varsProblem(given);
  if (problem) throw new UsageError(`${subject}: ${problem}.`);
  const parsed = await check(schema, given).catch((error) => {
    throw new UsageError(`${subject}: its vars are not valid.\n${messageOf(error)}`);
  });
  const { json, exact } = asJson(parsed);
  return exact && !varsProblem(json) ? { value: json } : { value: given, unparsed: true };
}

/** The vars as tools and hooks get them. */
export async function thawVars(schema: z.ZodType | undefined, vars?: FrozenVars): Promise<unknown> {
  if (vars?.unparsed && schema) return await check(schema, vars.value);
  // A copy, so that a tool that changes them changes them for no other call.
  return JSON.parse(JSON.stringify(vars?.value ?? {}));
}

/** A caller's vars as they will travel. One that holds a function or the like is a mistake. */
export function varsToSend(given: unknown, subject: string): object | undefined {
  if (given === undefined) return undefined;
  const problem = asJson(given).complete
    ? varsProblem(asJson(given).json)
    : 'vars must be values that JSON can hold';
  if (problem) throw new UsageError(`${subject}: ${problem}.`);
  return asJson(given).json as object;
}
