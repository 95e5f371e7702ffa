// A namespace may lack any of loopfuse's search attributes: for want of room, of rights, or since an upgrade.
import { isGrpcServiceError, type Client, type ConnectionLike } from '@temporalio/client';
import { causesOf } from '../core/errors';
import { SEARCH_ATTRIBUTES, type Searchable } from '../core/run/display';

export type Attribute = (typeof SEARCH_ATTRIBUTES)[keyof typeof SEARCH_ATTRIBUTES];
type Operator = Pick<ConnectionLike, 'operatorService'>;

const { agent, reason, warned, spend, status, labels, updatedAt } = SEARCH_ATTRIBUTES;
const FIRST: Attribute[] = [agent, reason, warned, spend];
/** Temporal's `IndexedValueType`. */
const TYPES = { KEYWORD: 2, DOUBLE: 4, BOOL: 5, DATETIME: 6, KEYWORD_LIST: 7 };
const GRPC_INVALID_ARGUMENT = 3;

/** How Temporal refuses a query or a start that names an attribute which the namespace lacks. */
export const isInvalid = (error: unknown): boolean =>
  causesOf(error).some((cause) => isGrpcServiceError(cause) && Number(cause.code) === GRPC_INVALID_ARGUMENT);

/**
 * Asks by filtering on them, which needs no operator's rights and so works on Temporal Cloud too. It throws if the
 * index is busy or down, which says nothing of what it has.
 */
export function searchable(client: Client, attributes = FIRST): Promise<boolean> {
  const query = `WorkflowId = '' AND ${attributes.map(({ name }) => `${name} IS NULL`).join(' AND ')}`;
  return client.workflow.count(query).then(
    () => true,
    (error) => {
      if (isInvalid(error)) return false;
      throw error;
    },
  );
}

/** Does nothing where that is not allowed: runs then go without them. */
export async function registerAttributes(
  { operatorService }: Operator,
  namespace: string,
  attributes: Attribute[] = Object.values(SEARCH_ATTRIBUTES),
): Promise<void> {
  const searchAttributes = Object.fromEntries(attributes.map(({ name, type }) => [name, TYPES[type]]));
  await operatorService.addSearchAttributes({ namespace, searchAttributes }).catch(() => undefined);
}

async function ensure(client: Client, ...attributes: Attribute[]): Promise<boolean> {
  if (await searchable(client, attributes)) return true;
  await registerAttributes(client.connection, client.options.namespace, attributes);
  return searchable(client, attributes);
}

export async function makeSearchable(client: Client): Promise<Searchable> {
  const hasAll = await searchable(client, [...FIRST, status, labels, updatedAt]);
  if (!hasAll && !(await ensure(client, ...FIRST))) return { searchable: false };
  return {
    searchable: true,
    statusSearchable: hasAll || (await ensure(client, status)),
    labelsSearchable: hasAll || (await ensure(client, labels)),
    timeSearchable: hasAll || (await ensure(client, updatedAt)),
  };
}
