import { readFile } from 'node:fs/promises';
import { join } from 'node:path';

export interface Order {
  id: string;
  email: string;
  item: string;
  usd: number;
  date: string;
}

export async function findOrders(email: string, signal?: AbortSignal): Promise<Order[]> {
  const text = await readFile(join(__dirname, 'orders.json'), { encoding: 'utf8', signal });
  return (JSON.parse(text) as Order[]).filter((order) => order.email === email);
}
