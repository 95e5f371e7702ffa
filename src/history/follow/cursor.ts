// How far a follower has come, as a string that it can come back with.
import { z } from 'zod';
import { UsageError } from '../../core/errors';
import { hash } from '../../core/ids';

const count = z.int().nonnegative();

const position = z.object({
  /** The execution: the number of its resume, and Temporal's id of it. */
  resumes: count,
  runId: z.string().regex(/^[^]{1,200}$/),
  /** Every event up to this one has been told, and `told` events of the next. */
  at: count,
  told: count.optional(),
  /** The calls that have had no result yet, each by `callKey`. */
  open: z.array(z.string()).optional(),
  /** The model call in flight: how far its text has been seen, and how far with no gap. */
  text: z.object({ activityId: z.string(), seen: count, whole: count }).optional(),
  /** For each tool's activity in flight, the count of its latest progress. */
  progress: z.record(z.string(), count).optional(),
  /** The step for an ending that the run did not write has been told. */
  ended: z.literal(true).optional(),
});

export type Position = z.infer<typeof position>;

const short = (text: string) => hash(text).slice(0, 8);

export const callKey = short;

/** The check ties a cursor to its run, and shows one that was cut or changed. It is no secret. */
export function cursorOf(id: string, at: Position): string {
  const body = Buffer.from(JSON.stringify(at)).toString('base64url');
  return `${body}.${short(`${id} ${body}`)}`;
}

export function positionOf(id: string, cursor: unknown): Position {
  const [, body, check] = (typeof cursor === 'string' && /^([\w-]+)\.(\w+)$/.exec(cursor)) || [];
  try {
    if (body && check === short(`${id} ${body}`))
      return position.parse(JSON.parse(Buffer.from(body, 'base64url').toString()));
  } catch {
    // Refused below, like any other.
  }
  throw new UsageError(
    `Cannot watch "${id}": that is not a cursor of this run. Pass the cursor of one of its events as it came, or none to watch from the start.`,
  );
}
