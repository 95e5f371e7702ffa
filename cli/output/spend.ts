import type { SpendRow } from '../../src/client/spend/spend';
import { formatUsd } from '../../src/core/budget/money';
import { oneLine } from '../../src/core/text';
import { table } from './render';
import { plain } from './terminal';

const BAR_WIDTH = 30;

/** With bars, as far as `columns` leaves room for them. */
export function asTable(rows: SpendRow[], by: string, columns: number): string {
  const money = (usd: number, unconfirmed: number) => [
    formatUsd(usd),
    unconfirmed ? formatUsd(unconfirmed) : '-',
  ];
  const total = (field: 'usd' | 'unconfirmedUsd') => rows.reduce((sum, row) => sum + row[field], 0);
  const lines = table([
    [by.replace(/^label:/, '').toUpperCase(), 'SPENT', 'UNCONFIRMED', 'RUNS'],
    ...rows.map((row) => [oneLine(row.key, 200), ...money(row.usd, row.unconfirmedUsd), `${row.runs}`]),
    ['Total', ...money(total('usd'), total('unconfirmedUsd')), ''],
  ]).split('\n');
  const start = lines.reduce((width, line) => Math.max(width, line.length), 0) + 2;
  const room = Math.min(BAR_WIDTH, columns - start);
  const most = rows.reduce((usd, row) => Math.max(usd, row.usd), 0);
  const bar = (row?: SpendRow) =>
    row?.usd && room > 0 ? '█'.repeat(Math.ceil((room * row.usd) / most)) : '';
  return lines.map((line, at) => (line.padEnd(start) + bar(rows[at - 1])).trimEnd()).join('\n');
}

export function asCsv(rows: SpendRow[]): string {
  const lines = rows.map(({ key, usd, unconfirmedUsd, runs }) =>
    [textCell(key), decimal(usd), decimal(unconfirmedUsd), runs].join(','),
  );
  return ['key,usd,unconfirmedUsd,runs', ...lines].join('\n');
}

/** A spreadsheet runs a cell that begins like a formula, quoted or not, unless an apostrophe comes first. */
function textCell(key: string): string {
  const text = plain(key);
  const safe = /^\s*[=+\-@]/.test(text.normalize('NFKC')) ? `'${text}` : text;
  return /^[\w.-]+$/.test(safe) ? safe : `"${safe.replaceAll('"', '""')}"`;
}

/** Never with an exponent. */
const decimal = (usd: number) => usd.toFixed(9).replace(/\.?0+$/, '');
