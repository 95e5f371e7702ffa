import { z } from 'zod';
import type { Keywords } from './keywords';

const COERCED: Record<string, z.core.JSONSchema.BaseSchema> = {
  date: { type: 'string', anyOf: [{ format: 'date-time' }, { format: 'date' }] },
  // As text, it keeps the digits that a JSON number would lose.
  bigint: { type: ['integer', 'string'] as never, pattern: '^-?\\d+$' },
};

/** What a model may write for a zod schema. Throws, naming the field, for a type that no JSON parses to. */
export function fromZod(schema: z.ZodType, { bigints }: { bigints: boolean }): Keywords {
  return z.toJSONSchema(schema, {
    io: 'input',
    unrepresentable: ({ zodSchema, path, message }) => {
      const { type, coerce } = zodSchema._zod.def as { type: string; coerce?: boolean };
      // Only the default value is left out. zod still fills it in.
      if (type === 'default' || type === 'prefault' || type === 'catch') return 'any';
      const usable = type === 'date' || (type === 'bigint' && bigints);
      if (usable && coerce) return structuredClone(COERCED[type]);
      const field = path.filter((_, at) => path[at - 1] === 'properties').join('.');
      throw new Error(
        `${message}${field && `, in the field "${field}"`}${usable ? `. Use z.coerce.${type}()` : ''}`,
      );
    },
    override: ({ zodSchema, jsonSchema }) => {
      // A pattern has no flags, and without them it would allow less.
      const flagged = (zodSchema._zod.def.checks ?? []).some(({ _zod: { def } }) =>
        /[ims]/.test((def as { pattern?: RegExp }).pattern?.flags ?? ''),
      );
      if (!flagged) return;
      delete jsonSchema.pattern;
      delete jsonSchema.allOf;
    },
  }) as Keywords;
}
