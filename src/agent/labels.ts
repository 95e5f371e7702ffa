import { UsageError } from '../core/errors';
import { labelsIn, labelsProblem, type Labels } from '../core/run/labels';

/** A caller's labels, or undefined if there are none. */
export function checkLabels(given: unknown, subject: string): Labels | undefined {
  const problem = given === undefined || given === null ? undefined : labelsProblem(given);
  if (problem) throw new UsageError(`${subject}: ${problem}.`);
  return labelsIn({ labels: given });
}
