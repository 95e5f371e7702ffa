// A table has only text. This finds the vars that an agent's schema means by a row's cells.
import type { z } from 'zod';
import { messageOf } from '../core/errors';
import type { Item } from '../core/job/items';
import { oneLine } from '../core/text';
import { freezeVars } from './vars';

const TRUE = /^(true|yes|y|1)$/i;
const FALSE = /^(false|no|n|0)$/i;

/** `1,234` is left out, since it is a thousand in one country and one in the next. */
function numberIn(cell: string): number | undefined {
  const text = cell.normalize('NFKC').replace(/(?<=\d)[ '](?=\d{3}\b)/g, '');
  if (/^[-+]?\d{1,3}((\.\d{3})+,\d+|(\.\d{3}){2,})$/.test(text))
    return Number(text.replaceAll('.', '').replace(',', '.'));
  if (/^[-+]?(\d+\.?\d*|\.\d+)(e[-+]?\d+)?$/i.test(text)) return Number(text);
  if (/^[-+]?\d{1,3}((,\d{3})+\.\d+|(,\d{3}){2,})$/.test(text)) return Number(text.replaceAll(',', ''));
  return /^[-+]?(\d+,(\d{1,2}|\d{4,})|0,\d+)$/.test(text) ? Number(text.replace(',', '.')) : undefined;
}

function jsonIn(text: string): unknown {
  try {
    return /^([[{]|null$)/.test(text) ? JSON.parse(text) : undefined;
  } catch {
    return undefined;
  }
}

/** What a cell may stand for, the likeliest first. */
function meaningsOf(cell: unknown): unknown[] {
  if (typeof cell !== 'string') return [cell];
  const text = cell.trim();
  if (text === '') return [undefined, '', null];
  const flag = TRUE.test(text) || (FALSE.test(text) ? false : undefined);
  return [cell, numberIn(text), flag, jsonIn(text)].filter((meaning) => meaning !== undefined);
}

const bare = (name: string) => name.toLowerCase().replace(/[\s_-]/g, '');

export async function varsOfCells(schema: z.ZodType, cells: object): Promise<object> {
  const { shape = (schema as { in?: { shape?: object } }).in?.shape ?? {} } = schema as { shape?: object };
  const keyFor = (column: string) =>
    column in shape ? column : (Object.keys(shape).find((key) => bare(key) === bare(column)) ?? column);
  const meanings = new Map(Object.entries(cells).map(([column, cell]) => [keyFor(column), meaningsOf(cell)]));
  for (;;) {
    const likeliest = [...meanings].map(([key, [first]]) => [key, first] as const);
    const vars = Object.fromEntries(likeliest.filter(([, value]) => value !== undefined));
    const { data, error } = await schema.safeParseAsync(vars);
    // A schema that coerces takes any text for true.
    const isMisread = (key: string) =>
      (data as Record<string, unknown> | undefined)?.[key] === true && FALSE.test(String(vars[key]).trim());
    const doubted = [...meanings].filter(
      ([key, { length }]) =>
        length > 1 && (isMisread(key) || error?.issues.some(({ path }) => path[0] === key)),
    );
    if (doubted.length === 0) return vars;
    for (const [, left] of doubted) left.shift();
  }
}

/** The vars to start an item with. */
export const varsOfItem = async (schema: z.ZodType | undefined, { vars }: Item, areCells?: boolean) =>
  schema && areCells ? await varsOfCells(schema, vars ?? {}) : vars;

/** One line for each item whose vars the agent would refuse. */
export async function varsProblems(schema: z.ZodType, items: Item[], areCells?: boolean): Promise<string[]> {
  const problems = [];
  for (const item of items) {
    try {
      await freezeVars(
        schema,
        (await varsOfItem(schema, item, areCells)) ?? {},
        `item ${JSON.stringify(item.id)}`,
      );
    } catch (error) {
      problems.push(oneLine(messageOf(error), 300));
    }
  }
  return problems;
}
