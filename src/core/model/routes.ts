import type { ModelRoute } from '../run/rules';

/** As much of a route as says where its calls go. */
export type Destination = Pick<ModelRoute, 'model' | 'via'>;

export const destinationOf = ({ model, via }: Destination): Destination => ({ model, ...(via && { via }) });

export const destinationKey = ({ model, via }: Destination): string =>
  JSON.stringify([model, via?.provider, via?.source, via?.soft]);

/** Whether the thinking and the token counts of one hold for the other. */
export const isSameModel = (one: Destination, other: Destination): boolean =>
  one.model === other.model && one.via?.provider === other.via?.provider;
