// Numbers as people and spreadsheets write them.
import { visit } from 'jsonc-parser';
import type { ColumnStyle } from '../core/job/items';

type Mark = '.' | ',';

export interface Numeral {
  /** In JavaScript's notation, by the decimal mark that gives each. `1.234` has two readings. */
  readings: Partial<Record<Mark, string>>;
  currency?: string;
}

const LONGEST = 400;
const CODES = new Set(Intl.supportedValuesOf('currency'));
/** Cents are left out, since `50¢` may be 50 or 0.5. */
const CURRENCY = String.raw`[A-Z]{0,2}(?!¢)\p{Sc}|[A-Z]{3}|kr\.?|zł|Kč|Fr\.|Rs\.?|円|元`;
const PARTS = new RegExp(
  String.raw`^([-+]?) ?(${CURRENCY})? ?([-+]?)([\d.,]+(?:[eE][-+]?\d+)?) ?(${CURRENCY})?(-?)$`,
  'u',
);
/** India puts all but the last three digits in pairs. */
const WITH_POINT = /^(?=\.?\d)(\d*|[1-9]\d{0,2}(,\d{3})+|[1-9]\d?(,\d\d)+,\d{3})(\.\d*)?(e[-+]?\d+)?$/i;
const WITH_COMMA = /^(\d+|[1-9]\d{0,2}(\.\d{3})+)(,\d+)?(e[-+]?\d+)?$/i;

export function numeralIn(cell: string): Numeral | undefined {
  if (cell.length > LONGEST) return undefined;
  const text = cell
    // Only wide forms and spaces are normalized, since `10³` is not 103.
    .replace(/[\uff01-\uffe6\s]/g, (wide) => wide.normalize('NFKC'))
    .trim()
    .replace(/[−–]/g, '-')
    .replace(/(?<=\d)[ '’](?=\d{3}(?!\d))/g, '')
    // Accountants put a negative amount in brackets.
    .replace(/^([^\d(]*)\((.*)\)$/, '$1-$2');
  const [, first, before, second, digits, after, last] = PARTS.exec(text) ?? [];
  const [sign, currency] = [`${first}${second}${last}`, before ?? after];
  if (!digits || sign.length > 1 || (before && after)) return undefined;
  if (currency && /^[A-Z]{3}$/.test(currency) && !CODES.has(currency)) return undefined;
  const readings: Numeral['readings'] = {};
  if (WITH_POINT.test(digits)) readings['.'] = sign + digits.replaceAll(',', '');
  // Nobody who writes the sign of dollars or pounds first means 1.2 by `$1,200`.
  if (WITH_COMMA.test(digits) && !(readings['.'] && digits.includes(',') && /^[$£]$/.test(before ?? '')))
    readings[','] = sign + digits.replaceAll('.', '').replace(',', '.');
  return (readings['.'] ?? readings[',']) ? { readings, currency } : undefined;
}

export const hasTwoReadings = ({ readings }: Numeral): boolean =>
  Boolean(readings['.'] && readings[','] && readings['.'] !== readings[',']);

/** The decimal mark that its writer must have had. */
export const markShownBy = ({ readings }: Numeral): Mark | undefined =>
  !readings[','] ? '.' : !readings['.'] ? ',' : undefined;

/** The number that a cell of such a column holds, or why that cannot be told. Undefined if it holds none. */
export function numberIn(
  cell: string,
  { decimal, currencies }: ColumnStyle = {},
): { value: number } | { doubt: string } | undefined {
  const numeral = numeralIn(cell);
  if (!numeral) return undefined;
  if (numeral.currency && currencies)
    return { doubt: `its column mixes ${currencies.join(' and ')}: give the currency a column of its own` };
  const { '.': withPoint, ',': withComma } = numeral.readings;
  let text = withPoint ?? withComma!;
  if (hasTwoReadings(numeral)) {
    const mark = decimal ?? (cell.includes('.') ? '.' : 'unknown');
    if (mark === 'unknown') {
      const [whole, fraction] = text.includes('.') ? [withComma, withPoint] : [withPoint, withComma];
      return { doubt: `its column does not show what that means: write ${whole} or ${fraction}0` };
    }
    text = numeral.readings[mark]!;
  }
  return keepsItsDigits(text)
    ? { value: Number(text) }
    : { doubt: `that has ${TOO_MANY_DIGITS}: round it, or make the var a string` };
}

export const TOO_MANY_DIGITS = 'more digits than a number can keep';

const digitsOf = (text: string) => text.replace(/e.*|\D/gi, '').replace(/^0+|0+$/g, '');

function keepsItsDigits(text: string): boolean {
  const [value, digits] = [Number(text), digitsOf(text)];
  if (!Number.isFinite(value) || digits.length > 100) return false;
  if (digitsOf(String(value)) === digits) return true;
  // Some programs print a fraction in full, as 0.10000000000000001 is 0.1.
  return !Number.isInteger(value) && digitsOf(value.toPrecision(digits.length)) === digits;
}

/** The numbers in valid JSON that `JSON.parse` would round, each with its place. */
export function roundedNumbersIn(json: string): { text: string; path: (string | number)[] }[] {
  const found: ReturnType<typeof roundedNumbersIn> = [];
  if (!/[\d.]{16}|\de[-+]?\d{3}/i.test(json)) return found;
  visit(json, {
    onLiteralValue(value, offset, length, _line, _column, path) {
      const text = json.slice(offset, offset + length);
      if (typeof value === 'number' && (length > LONGEST || !keepsItsDigits(text)))
        found.push({ text, path: path() });
    },
  });
  return found;
}
