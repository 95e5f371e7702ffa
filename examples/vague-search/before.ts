import { orderFinder } from './agents';

export default orderFinder(
  (orders) => `Found ${orders.map(({ id }) => id).join(', ')}. More results may be available.`,
);
