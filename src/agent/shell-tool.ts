import { isRecord } from '../core/json';

/**
 * Knows the SDK's bash tool by its arguments, since it may have been given any name. Each `betaBashTool()` makes a
 * schema of its own, which therefore stands for that tool's shells.
 */
export function shellOf({ input_schema: schema, close }: Record<string, unknown>): object | undefined {
  if (!close || !isRecord(schema) || !isRecord(schema.properties)) return undefined;
  return 'command' in schema.properties && 'restart' in schema.properties ? schema : undefined;
}
