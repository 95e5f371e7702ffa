// The types that tell a caller what a report's `output` holds.

/** A value as it arrives after travelling as JSON: a Date is a string, and a Set is an empty object. */
export type AsJson<T> = unknown extends T
  ? T
  : T extends Json
    ? T
    : T extends { toJSON(): infer Written }
      ? AsJson<Written>
      : T extends ReadonlySet<unknown> | ReadonlyMap<unknown, unknown> | RegExp
        ? Record<string, never>
        : T extends Method
          ? undefined
          : T extends (infer Item)[]
            ? Item[] extends T
              ? AsJson<Item>[]
              : Fields<T>
            : Fields<T>;

// A list is written out above because the compiler expands a mapped one at once, and for ever if it is recursive.
type Fields<T> = { [Key in keyof T]: AsJson<T[Key]> };

type Json = string | number | boolean | null | undefined | readonly Json[] | { [key: string]: Json };

type Method = (...args: never[]) => unknown;
