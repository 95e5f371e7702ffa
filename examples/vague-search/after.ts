import { noResults } from 'loopfuse';
import { orderFinder } from './agents';

export default orderFinder((orders) => (orders.length > 0 ? { orders, complete: true } : noResults()));
