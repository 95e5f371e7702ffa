// How each column of a table writes its numbers. Only the agent's schema can say which columns are numbers.
import { hasTwoReadings, markShownBy, numeralIn } from '../../src/agent/numerals';
import type { ColumnStyle } from '../../src/core/job/items';

export type Cells = Record<string, string>;

interface Signs {
  marks: Set<'.' | ','>;
  currencies: Set<string>;
  /** It has a cell like `1.234`. */
  isAmbiguous?: boolean;
}

/** Only of the columns in which a cell cannot be read by itself. */
export function columnStyles(rows: Cells[], delimiter: string): Record<string, ColumnStyle> {
  const columns = new Map<string, Signs>();
  for (const { id, task, vars, ...cells } of rows)
    for (const [column, cell] of Object.entries(cells)) {
      const numeral = numeralIn(cell);
      if (!numeral) continue;
      const signs: Signs = columns.get(column) ?? { marks: new Set(), currencies: new Set() };
      const mark = markShownBy(numeral);
      if (mark) signs.marks.add(mark);
      if (numeral.currency) signs.currencies.add(numeral.currency);
      signs.isAmbiguous ||= hasTwoReadings(numeral);
      columns.set(column, signs);
    }
  const inTable = new Set([...columns.values()].flatMap(({ marks }) => [...marks]));

  function decimalOf({ marks, currencies }: Signs): ColumnStyle['decimal'] {
    if (marks.size > 0) return marks.size === 1 ? [...marks][0] : 'unknown';
    // Another column may be a version or a list, so it counts only where the separator agrees with it.
    const usual = delimiter === ';' ? ',' : '.';
    if (inTable.size > 0) return inTable.size === 1 && inTable.has(usual) ? usual : 'unknown';
    // Those who write decimal commas do not separate cells with commas.
    return delimiter === ',' && currencies.size === 0 ? undefined : 'unknown';
  }

  return Object.fromEntries(
    [...columns].flatMap(([column, signs]) => {
      const decimal = signs.isAmbiguous ? decimalOf(signs) : undefined;
      const currencies = signs.currencies.size > 1 ? [...signs.currencies].slice(0, 3) : undefined;
      return (decimal ?? currencies) ? [[column, { decimal, currencies }]] : [];
    }),
  );
}
