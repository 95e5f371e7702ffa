import { formatDuration } from '../../../core/text';

export const count = (value: number): string => value.toLocaleString('en');

export const duration = (ms: number): string => (ms < 1000 ? `${Math.round(ms)} ms` : formatDuration(ms));

export const percent = (part: number, whole: number): string => `${Math.floor((100 * part) / (whole || 1))}%`;

export const utc = (time: string | number): string =>
  `${new Date(time).toISOString().slice(0, 16).replace('T', ' ')} UTC`;

/** A code, such as `rate_limit`, as words. */
export const words = (code: string): string => code.replaceAll('_', ' ');

export const capital = (text: string): string => text.charAt(0).toUpperCase() + text.slice(1);

const UNITS = [
  ['day', 86_400_000],
  ['hour', 3_600_000],
  ['minute', 60_000],
] as const;

export function fromNow(time: string | number): string {
  const ms = new Date(time).getTime() - Date.now();
  const unit = UNITS.find(([, size]) => Math.abs(ms) >= size);
  if (!unit) return ms > 5000 ? 'in under a minute' : 'just now';
  return new Intl.RelativeTimeFormat('en').format(Math.round(ms / unit[1]), unit[0]);
}
