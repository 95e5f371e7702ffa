// The API's limits on all the strict schemas of one request together.
import { mapChildren, type Keywords, type Schema } from './keywords';

const MOST_OPTIONAL = 24;
const MOST_UNIONS = 16;
/** The limits are known for models up to 5.5. A later one is left to speak for itself. */
const LIMITED_MODEL = /claude-[a-z]+-(4|5(?!-([6-9]|\d\d)(?!\d)))(?!\d)/;

export function complexityProblem(model: string, schemas: object[]): string | undefined {
  if (!LIMITED_MODEL.test(model)) return undefined;
  let [optional, unions] = [0, 0];
  const count = (schema: Schema): Schema => {
    if (typeof schema === 'boolean') return schema;
    for (const [name, property] of Object.entries(schema.properties ?? {})) {
      if (!schema.required?.includes(name)) optional++;
      if (typeof property === 'object' && (property.anyOf || Array.isArray(property.type))) unions++;
    }
    return mapChildren(schema, count);
  };
  for (const schema of schemas) count(schema as Keywords);
  if (optional > MOST_OPTIONAL) return `${optional} optional fields, and ${model} allows ${MOST_OPTIONAL}`;
  return unions > MOST_UNIONS
    ? `${unions} fields with a union type, and ${model} allows ${MOST_UNIONS}`
    : undefined;
}
