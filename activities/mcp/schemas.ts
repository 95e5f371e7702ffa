// Makes an MCP tool's name and schema legal for the Messages API.
import { inputSchema } from '../../src/agent/schemas';
import { UsageError } from '../../src/core/errors';
import { isRecord } from '../../src/core/json';

export { legalName } from '../../src/agent/json-schema/top-level';

const NO_OBJECT = 'its input schema does not describe an object';

/** Throws if the schema cannot be repaired. `renamed` maps each new property name back to the server's. */
export function legalSchema(given: unknown): ReturnType<typeof inputSchema> {
  const source = given ?? {};
  if (!isRecord(source)) throw new Error(NO_OBJECT);
  try {
    const { schema, renamed } = inputSchema(source, 'input');
    return { schema: { properties: {}, required: [], ...schema }, renamed };
  } catch (error) {
    // The advice on zod is of no use to someone who did not write the server.
    throw error instanceof UsageError ? new Error(NO_OBJECT) : error;
  }
}
