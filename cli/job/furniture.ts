// Finds the rows that a sheet has for its readers and that are no tasks: its units and its totals.
import { isMissing } from '../../src/agent/cell-vars';
import { numeralIn } from '../../src/agent/numerals';
import type { Cells } from './columns';

const WORDS =
  '(grand |sub-? ?|sous-|zwischen|gesamt|eind)?(totals?|totale|totaal|totalt|totaux|sum|summe|summa|suma|soma)|' +
  'gesamt(ergebnis)?|insgesamt|razem|celkem|toplam|yhteensä|i alt|итого|всего|合计|总计|合計|総計|小計|합계|σ';
const TOTAL = new RegExp(`^(${WORDS}) ?:?$`, 'iu');
/** As in "Total for May" and "North total". */
const WITH_TOTAL = new RegExp(`^(${WORDS})(?!\\p{L})|(?<!\\p{L})(${WORDS}) ?:?$`, 'iu');
const AVERAGE = /^(average|avg|mean|median) ?:?$/i;

const BRACKETED = /^(\(.{0,15}\)|\[.{0,15}\])$/;
/** What a row of units has under a column that has no unit. */
const NO_UNIT = /^[([]?([-–—]*|units?:?|einheit|text|string|n\/a)[)\]]?$/i;

/** Every number that a cell may be. */
const valuesIn = (cell = '') => Object.values(numeralIn(cell)?.readings ?? {}).map(Number);

/** The first row is one of units if it has no task, and short words over columns of numbers. */
export function isUnits([first, ...below]: Cells[]): boolean {
  if (!first) return false;
  const { task = '', ...others } = first;
  const units = Object.entries(others).filter(([, cell]) => !NO_UNIT.test(cell));
  const isOverNumbers = ([column, cell]: [string, string]) =>
    column !== 'id' &&
    cell.length <= 20 &&
    !/^\W*\d/.test(cell) &&
    !isMissing(cell) &&
    below.some((row) => /^\W*\d/.test(row[column] ?? ''));
  return (
    NO_UNIT.test(task) &&
    units.some(isOverNumbers) &&
    units.every((unit) => BRACKETED.test(unit[1]) || isOverNumbers(unit))
  );
}

/** Makes the judge of a table's rows, which takes them in order. A row is `unsure` if it may be a task too. */
export function totalsJudge(): (row: Cells, isLast: boolean) => 'total' | 'unsure' | undefined {
  // For each column and decimal mark: the sum of all tasks, and of those since the last total.
  const [all, lately] = [new Map<string, number[]>(), new Map<string, number[]>()];
  let tasks = 0;

  const addsUp = (column: string, cell: string) =>
    [...(all.get(column) ?? []), ...(lately.get(column) ?? [])].some((sum) =>
      valuesIn(cell).some((value) => value !== 0 && Math.abs(value - sum) < 0.011),
    );

  function judge({ id, task = '', ...others }: Cells, isLast: boolean) {
    // A number in a total's row is a count.
    const hasTask = /\p{L}/u.test(task);
    if (hasTask && !WITH_TOTAL.test(task)) return undefined;
    const hasOwnId = Boolean(id) && !WITH_TOTAL.test(id!) && !AVERAGE.test(id!);
    const cells = Object.entries(others);
    const isSum = cells.some(([column, cell]) => addsUp(column, cell));
    if (!hasTask) {
      const labels = [id ?? '', ...Object.values(others)];
      if (hasOwnId) return undefined;
      if (task !== '') return labels.some((cell) => TOTAL.test(cell)) && (isSum || id) ? 'total' : undefined;
      if (id || labels.some((cell) => TOTAL.test(cell) || AVERAGE.test(cell))) return 'total';
      const isPlaced = (isLast && tasks > 1) || labels.some((cell) => WITH_TOTAL.test(cell));
      return isSum && isPlaced ? 'total' : undefined;
    }
    if (!TOTAL.test(task)) return isSum && tasks > 1 && !hasOwnId && task.length <= 30 ? 'unsure' : undefined;
    if (isSum) return 'total';
    const hasNumber = cells.some(([, cell]) => valuesIn(cell).length > 0);
    return hasNumber && !hasOwnId && (isLast || id !== undefined) ? 'unsure' : undefined;
  }

  return (row, isLast) => {
    const verdict = judge(row, isLast);
    if (verdict) {
      lately.clear();
      return verdict;
    }
    tasks += 1;
    for (const [column, cell] of Object.entries(row)) {
      const values = valuesIn(cell);
      for (const sums of values.length > 0 ? [all, lately] : []) {
        const [withPoint = 0, withComma = 0] = sums.get(column) ?? [];
        sums.set(column, [withPoint + values[0]!, withComma + values.at(-1)!]);
      }
    }
    return undefined;
  };
}
