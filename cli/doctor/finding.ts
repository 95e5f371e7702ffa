/**
 * What one check found. A `note` passes: no promise depends on it, or nothing spoke against it. What is `untried`
 * does not, since it is not known to hold.
 */
export interface Finding {
  verdict: 'ok' | 'note' | 'failed' | 'untried';
  detail: string;
}

export interface Check extends Finding {
  name: string;
}

export const ok = (detail: string): Finding => ({ verdict: 'ok', detail });

export const note = (detail: string): Finding => ({ verdict: 'note', detail });

export const failed = (problem: string, fix: string): Finding => ({
  verdict: 'failed',
  detail: `${problem} ${fix}`,
});

export const untried = (why: string): Finding => ({ verdict: 'untried', detail: `Not tried: ${why}` });

export const passes = ({ verdict }: Finding): boolean => verdict === 'ok' || verdict === 'note';

export const figure = (count: number): string => count.toLocaleString('en-US');
