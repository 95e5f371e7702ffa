/** Money is counted in whole nano-dollars, so that sums are exact. */
export type Nano = number;

export const toNano = (usd: number): Nano => Math.round(usd * 1e9);

export const toUsd = (nano: Nano): number => nano / 1e9;

/** Cents, with more digits where cents would hide a small amount. */
export function formatUsd(usd: number): string {
  const digits = usd >= 0.1 ? 2 : usd >= 0.001 ? 4 : 6;
  return `$${usd.toFixed(digits).replace(/(?<=\.\d\d\d*?)0+$/, '')}`;
}

export const formatNano = (nano: Nano): string => formatUsd(toUsd(nano));
