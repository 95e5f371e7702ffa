// Short text that says whose a run is. Temporal indexes it, so it passes through no payload codec.
import { isRecord } from '../json';
import { oneLine, sizeOf } from '../text';

export type Labels = Record<string, string>;

const MOST = { labels: 16, valueLength: 200 };
/** Temporal refuses a search attribute of over 2 KB. */
const MOST_BYTES = 1800;
const NAME = /^[\p{L}\p{N}][\p{L}\p{M}\p{N}_.:/-]{0,63}$/u;
const UNPRINTABLE = /[\p{Cc}\p{Cs}]/u;

/** Some stores build a query of their own from a term, in which these would not stay text. */
const SPECIAL = /["'\\%♡]/g;

/** One `name=value` for each label, as the index has them. */
export const labelTerms = (labels: Labels): string[] =>
  Object.entries(labels).map(([name, value]) =>
    `${name}=${value}`.replace(SPECIAL, (sign) => (sign === "'" ? '%27' : encodeURIComponent(sign))),
  );

export function labelsProblem(given: unknown): string | undefined {
  // A Map has no entries to show, and as a filter it would select every run.
  if (!isRecord(given) || Symbol.iterator in given)
    return 'labels must be an object, such as { customer: "acme" }';
  const entries = Object.entries(given);
  if (entries.length > MOST.labels) return `a run may have ${MOST.labels} labels, not ${entries.length}`;
  for (const [name, value] of entries) {
    if (!NAME.test(name))
      return `the name of the label "${oneLine(name, 80)}" must be up to 64 letters, digits and _ . : / -, starting with a letter or digit`;
    if (
      typeof value !== 'string' ||
      !value.trim() ||
      value.length > MOST.valueLength ||
      UNPRINTABLE.test(value)
    )
      return `the label "${name}" must be one line of text, of 1 to ${MOST.valueLength} characters`;
  }
  return sizeOf(labelTerms(given as Labels)) > MOST_BYTES
    ? `the labels are over the limit of ${MOST_BYTES} bytes together`
    : undefined;
}

/** The labels of an input, a state or a memo. Anyone may have typed that, so those that are not valid count as none. */
export function labelsIn(holder: unknown): Labels | undefined {
  const given = isRecord(holder) ? holder.labels : undefined;
  return labelsProblem(given) || Object.keys(given as Labels).length === 0 ? undefined : (given as Labels);
}

export const hasLabels = (labels: Labels | undefined, wanted: Labels = {}): boolean =>
  Object.entries(wanted).every(([name, value]) => labels?.[name] === value);
