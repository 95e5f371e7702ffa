// A stop on a pool has the reason `budget`, but a higher limit for the run would not help it.
import type { Diagnosis } from '../guard/diagnosis';
import type { Standing } from './report';

type Stop = Pick<Standing, 'message'> & { reason?: string };

export const isPoolStop = ({ reason, message }: Stop): boolean =>
  reason === 'budget' && message.startsWith('The pool "');

export const isPoolMissing = (stop: Stop): boolean =>
  isPoolStop(stop) && stop.message.includes('" does not exist');

/** Keeps a cause that explains where the money went, and gives the fix that lets the run go on. */
export function withPoolFix(diagnosis: Diagnosis, stop: Stop, pool: string): Diagnosis {
  const missing = isPoolMissing(stop);
  const summary = missing
    ? `There is no pool "${pool}".`
    : `The pool "${pool}" ran short. The run's own limit did not stop it.`;
  const fix = `${missing ? 'Make the pool' : "Raise the pool's limit"} (loopfuse pool set ${pool} --max-usd DOLLARS) and resume the run, or resume it with another pool.`;
  return diagnosis.cause === 'none'
    ? { ...diagnosis, summary, fix }
    : { ...diagnosis, fix: `${diagnosis.fix} ${fix}` };
}
