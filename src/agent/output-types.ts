// The types that tell a caller what a report's `output` holds.

/** A value as it arrives after travelling as JSON: a Date is a string, and a Set is an empty object. */
export type AsJson<T> = unknown extends T
  ? T
  : T extends string | number | boolean | null | undefined
    ? T
    : T extends { toJSON(): infer Json }
      ? AsJson<Json>
      : T extends ReadonlySet<unknown> | ReadonlyMap<unknown, unknown> | RegExp
        ? Record<string, never>
        : T extends Method
          ? undefined
          : { [Key in keyof T]: AsJson<T[Key]> };

type Method = (...args: never[]) => unknown;

/** Fits only an output that JSON changes, so that generic code keeps the type that it names. */
export type ChangedByJson<Output> = [Output] extends [AsJson<Output>] ? never : unknown;
