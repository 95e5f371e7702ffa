// Finds the vars that an agent's schema means by an item's. A table has only text, and JSON has null for "none".
import type { z } from 'zod';
import { messageOf, UsageError } from '../core/errors';
import type { ColumnStyle, Item } from '../core/job/items';
import type { ItemsRef } from '../core/job/state';
import { oneLine } from '../core/text';
import { numberIn, roundedNumbersIn, TOO_MANY_DIGITS } from './numerals';
import { freezeVars } from './vars';

/** What is known of the file that the items came from. */
export type Origin = Pick<ItemsRef, 'cells' | 'columns' | 'places'>;

type Vars = Record<PropertyKey, unknown>;
type Issue = z.core.$ZodIssue;

const TRUE = /^(true|yes|y|1)$/i;
const FALSE = /^(false|no|n|0)$/i;
const MISSING = /^(#?n\/a|n\.a\.?|null|nan|[-–—]{1,3})$/i;
/** Elsewhere these may be a value: North America, or a choice. */
const MISSING_NUMBER = /^(na|none)$/i;

export const isMissing = (cell: string): boolean => MISSING.test(cell) || MISSING_NUMBER.test(cell);

interface Definition {
  type?: string;
  coerce?: boolean;
  shape?: Record<string, z.ZodType>;
  innerType?: z.ZodType;
  in?: z.ZodType;
}

/** What a schema takes, under its `optional`, `default`, `transform` and the like. */
function innermost(schema: z.ZodType | undefined): Definition {
  const definition = (schema?.def ?? {}) as Definition;
  const inner = definition.innerType ?? definition.in;
  return inner ? innermost(inner) : definition;
}

/** A cell, with what it may still stand for, the likeliest first. */
interface Cell {
  column: string;
  given: unknown;
  meanings: unknown[];
  number?: number;
  /** Why it was not taken for the number that it looks like. */
  doubt?: string;
  issues: Issue[];
}

function jsonIn(text: string): unknown {
  try {
    return /^([[{]|null$)/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

function cellOf(column: string, given: unknown, field: Definition, style?: ColumnStyle): Cell {
  const cell: Cell = { column, given, meanings: given === null ? [null, undefined] : [given], issues: [] };
  if (typeof given !== 'string') return cell;
  const text = given.trim();
  if (text === '') return { ...cell, meanings: [undefined, '', null] };
  const read = numberIn(text, style);
  if (read && 'value' in read) cell.number = read.value;
  else cell.doubt = read?.doubt;
  const json = jsonIn(text);
  if (json && roundedNumbersIn(text).length > 0) return { ...cell, doubt: `that has ${TOO_MANY_DIGITS}` };
  const flag = TRUE.test(text) || (FALSE.test(text) ? false : undefined);
  cell.meanings.push(...[cell.number, flag, json].filter((meaning) => meaning !== undefined));
  if (MISSING.test(text) || (field.type === 'number' && MISSING_NUMBER.test(text)))
    cell.meanings.push(undefined, null);
  return cell;
}

/** A schema that coerces takes any text for true, an empty cell for 0, and `3.750` for 3.75. */
function isMisread({ meanings: [meaning], number }: Cell, parsed: unknown, field: Definition): boolean {
  if (meaning === null) return Boolean(field.coerce) && parsed !== null;
  if (parsed === true) return typeof meaning === 'string' && FALSE.test(meaning.trim());
  return typeof meaning !== 'number' && parsed === Number(meaning) && parsed !== number;
}

function complaint({ column, given, doubt, issues }: Cell): string {
  // Most of its meanings were of the wrong type. One that was of the right type says more.
  const issue = issues.find(({ code }) => code !== 'invalid_type') ?? issues[0];
  const wantsNumber = !issue || (issue.code === 'invalid_type' && issue.expected === 'number');
  const why = wantsNumber
    ? (doubt ??
      'the agent needs a number there: write one, or make the var optional and leave the cell empty')
    : `the agent does not take that (${doubt ?? issue.message}): correct the cell`;
  const holds = given === '' ? 'is empty' : `has ${oneLine(JSON.stringify(given), 60)}`;
  return `the column "${oneLine(column, 60)}" ${holds}, but ${why}.`;
}

const bare = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '');

/** Throws for cells that the schema takes in none of their meanings. */
export async function varsOfCells(
  schema: z.ZodType,
  row: object,
  styles?: Origin['columns'],
): Promise<object> {
  const { shape = {} } = innermost(schema);
  const fieldOf = (key: string) => innermost(shape[key]);
  const cells = new Map<string, Cell>();
  for (const [column, given] of Object.entries(row)) {
    const key =
      column in shape ? column : (Object.keys(shape).find((k) => bare(k) === bare(column)) ?? column);
    if (cells.has(key))
      throw new UsageError(`"${cells.get(key)!.column}" and "${column}" both fill "${key}": rename one.`);
    cells.set(key, cellOf(column, given, fieldOf(key), styles?.[column]));
  }
  for (;;) {
    const likeliest = [...cells].map(([key, { meanings }]) => [key, meanings[0]] as const);
    const vars = Object.fromEntries(likeliest.filter(([, value]) => value !== undefined));
    const { data, error } = await schema.safeParseAsync(vars);
    const doubted = [...cells].flatMap(([key, cell]) => {
      const issues = error?.issues.filter(({ path }) => path[0] === key) ?? [];
      cell.issues.push(...issues);
      return issues.length > 0 || isMisread(cell, (data as Vars | undefined)?.[key], fieldOf(key))
        ? cell
        : [];
    });
    if (doubted.length === 0) return vars;
    const open = doubted.filter(({ meanings }) => meanings.length > 1);
    if (open.length === 0) throw new UsageError(doubted.map(complaint).join(' And '));
    for (const { meanings } of open) meanings.shift();
  }
}

/** Leaves out each null, at any depth, that the schema has no use for. */
async function withoutRefusedNulls(schema: z.ZodType, given: object): Promise<object> {
  const json = JSON.stringify(given);
  if (!json.includes(':null')) return given;
  const vars = JSON.parse(json) as Vars;
  for (const [key, field] of Object.entries(innermost(schema).shape ?? {}))
    if (vars[key] === null && innermost(field).coerce && (await field.safeParseAsync(null)).data !== null)
      delete vars[key];
  for (const { path } of (await schema.safeParseAsync(vars)).error?.issues ?? []) {
    const holder = path.slice(0, -1).reduce<Vars | undefined>((within, key) => within?.[key] as Vars, vars);
    const key = path.at(-1);
    if (typeof key === 'string' && holder?.[key] === null) delete holder[key];
  }
  return vars;
}

/** The vars to start an item with. */
export async function varsOfItem(
  schema: z.ZodType | undefined,
  { vars }: Item,
  { cells, columns }: Origin,
): Promise<object | undefined> {
  if (!schema) return vars;
  return cells ? varsOfCells(schema, vars ?? {}, columns) : vars && withoutRefusedNulls(schema, vars);
}

/** One line for each item whose vars the agent would refuse. `first` is the place of the first among the job's. */
export async function varsProblems(
  schema: z.ZodType,
  items: Item[],
  origin: Origin,
  first = 0,
): Promise<string[]> {
  const problems = [];
  for (const [nth, item] of items.entries()) {
    const subject = nameOf(item, first + nth, origin);
    try {
      const vars = await varsOfItem(schema, item, origin).catch((error: unknown) => {
        throw new UsageError(`${subject}: ${messageOf(error)}`);
      });
      await freezeVars(schema, vars ?? {}, subject);
    } catch (error) {
      problems.push(oneLine(messageOf(error), 400));
    }
  }
  return problems;
}

function nameOf({ id }: Item, at: number, { places }: Origin): string {
  const name = `item ${oneLine(JSON.stringify(id), 80)}`;
  const stretch = places?.stretches.find(({ from, count }) => at >= from && at < from + count);
  return stretch ? `${places!.unit} ${stretch.number + at - stretch.from} (${name})` : name;
}
