import type { Client, ConnectionLike } from '@temporalio/client';
import { SEARCH_ATTRIBUTES } from '../core/run/display';

const ATTRIBUTES = Object.values(SEARCH_ATTRIBUTES);
/** Temporal's `IndexedValueType`. */
const TYPES = { KEYWORD: 2, DOUBLE: 4, BOOL: 5 };

/** Asks by filtering on them, which needs no operator's rights and so works on Temporal Cloud too. */
export function searchable(client: Client): Promise<boolean> {
  const query = `WorkflowId = '' AND ${ATTRIBUTES.map(({ name }) => `${name} IS NULL`).join(' AND ')}`;
  return client.workflow.count(query).then(
    () => true,
    () => false,
  );
}

/** Does nothing where that is not allowed: runs then go without them. */
export async function registerAttributes(
  { operatorService }: Pick<ConnectionLike, 'operatorService'>,
  namespace: string,
): Promise<void> {
  const searchAttributes = Object.fromEntries(ATTRIBUTES.map(({ name, type }) => [name, TYPES[type]]));
  await operatorService.addSearchAttributes({ namespace, searchAttributes }).catch(() => undefined);
}

export async function makeSearchable(client: Client): Promise<boolean> {
  if (await searchable(client)) return true;
  await registerAttributes(client.connection, client.options.namespace);
  return searchable(client);
}
