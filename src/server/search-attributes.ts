import type { Client, ConnectionLike } from '@temporalio/client';
import { SEARCH_ATTRIBUTES, type Searchable } from '../core/run/display';

type Attribute = (typeof SEARCH_ATTRIBUTES)[keyof typeof SEARCH_ATTRIBUTES];
type Operator = Pick<ConnectionLike, 'operatorService'>;

// A namespace may have the first ones, and lack the room or the rights for those that came later.
const { status: STATUS, forkOf: FORK_OF, ...others } = SEARCH_ATTRIBUTES;
const FIRST: Attribute[] = Object.values(others);
/** Temporal's `IndexedValueType`. */
const TYPES = { KEYWORD: 2, DOUBLE: 4, BOOL: 5 };

/** Asks by filtering on them, which needs no operator's rights and so works on Temporal Cloud too. */
export function searchable(client: Client, attributes = FIRST): Promise<boolean> {
  const query = `WorkflowId = '' AND ${attributes.map(({ name }) => `${name} IS NULL`).join(' AND ')}`;
  return client.workflow.count(query).then(
    () => true,
    () => false,
  );
}

/** Does nothing where that is not allowed: runs then go without them. */
async function register({ operatorService }: Operator, namespace: string, attributes: Attribute[]) {
  const searchAttributes = Object.fromEntries(attributes.map(({ name, type }) => [name, TYPES[type]]));
  await operatorService.addSearchAttributes({ namespace, searchAttributes }).catch(() => undefined);
}

export const registerAttributes = (connection: Operator, namespace: string): Promise<void> =>
  register(connection, namespace, [...FIRST, STATUS, FORK_OF]);

export async function ensureAttributes(client: Client, attributes: Attribute[]): Promise<boolean> {
  if (await searchable(client, attributes)) return true;
  await register(client.connection, client.options.namespace, attributes);
  return searchable(client, attributes);
}

export async function makeSearchable(client: Client): Promise<Searchable> {
  const hasFirst = await ensureAttributes(client, FIRST);
  return { searchable: hasFirst, statusSearchable: hasFirst && (await ensureAttributes(client, [STATUS])) };
}
