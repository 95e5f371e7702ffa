// Stands in for your database and your payment provider. Every customer has the same three orders.
import { appendFile, mkdir, readFile, writeFile } from 'node:fs/promises';
import { join } from 'node:path';

const REFUNDS = process.env.REFUNDS_FILE ?? 'refunds.jsonl';
const CLAIMS = `${REFUNDS}.claims`;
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

/**
 * False if the order has been refunded already. loopfuse keeps one conversation from repeating a call, but a customer
 * can have two, so the shop must refuse in one atomic step. In a database, that is a unique key on the order.
 */
export async function refundOnce(refund: Refund): Promise<boolean> {
  await mkdir(CLAIMS, { recursive: true });
  try {
    await writeFile(join(CLAIMS, `${refund.customerId}.${refund.order}`), '', { flag: 'wx' });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code === 'EEXIST') return false;
    throw error;
  }
  await appendFile(REFUNDS, `${JSON.stringify(refund)}\n`);
  return true;
}
