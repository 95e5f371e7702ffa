// Stands in for your database and your payment provider. Every customer has the same three orders.
import { appendFile, readFile } from 'node:fs/promises';

const REFUNDS = process.env.REFUNDS_FILE ?? 'refunds.jsonl';
const ORDERS = [
  { id: 'A-1001', item: 'Stoneware teapot', usd: 48, status: 'delivered' },
  { id: 'A-1002', item: 'Set of four cups', usd: 32, status: 'delivered' },
  { id: 'A-1003', item: 'Reading lamp', usd: 85, status: 'arriving on Friday' },
];

export type Order = (typeof ORDERS)[number];
type Refund = { customerId: string; order: string; usd: number; idempotencyKey: string };

export async function ordersOf(customerId: string): Promise<Order[]> {
  const lines = (await readFile(REFUNDS, { encoding: 'utf8', flag: 'a+' })).split('\n').filter(Boolean);
  const refunds = lines.map((line) => JSON.parse(line) as Refund);
  return ORDERS.map((order) =>
    refunds.some((refund) => refund.customerId === customerId && refund.order === order.id)
      ? { ...order, status: 'refunded' }
      : order,
  );
}

export const pay = (refund: Refund) => appendFile(REFUNDS, `${JSON.stringify(refund)}\n`);
