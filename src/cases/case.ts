// A regression case: what an agent is asked, what is expected of it, and what was recorded of an earlier run.
import { z } from 'zod';
import { count } from '../agent/options';
import { ERROR_CLASSES } from '../core/tools/error-classes';
import { shapeProblem, type Content } from '../core/transcript/content';

const content = (what: string) =>
  z.custom<Content>().superRefine((given, context) => {
    const isContent = typeof given === 'string' || typeof given === 'object';
    const problem = isContent ? shapeProblem(what, given) : `must be the text of a ${what}`;
    if (problem) context.addIssue(problem.replace(/\.$/, ''));
  });

const object = z.record(z.string(), z.unknown(), 'must be an object');
const toolName = z.string('must be the name of a tool').trim().min(1, 'must be the name of a tool');

/** One item may stand for a list of one. */
const listOf = <Item extends z.ZodType>(item: Item) =>
  z.preprocess((given) => [given].flat(), z.array(item)).optional();

const recordedCall = z.strictObject({
  /** The subagent that made it. */
  agent: z.string().optional(),
  name: toolName,
  /** As the model wrote it. */
  input: object.default({}),
  /** Text, or blocks where there are attachments. A case that is written by hand may have any JSON. */
  result: z.unknown().refine((given) => given !== undefined, 'must be given'),
  status: z.enum(['ok', 'no_results', 'error']).optional(),
  errorClass: z.enum(ERROR_CLASSES).optional(),
  advice: z.string().optional(),
  outcome: z.enum(['refused', 'harmless', 'unsure', 'done']).optional(),
});

const recordedReply = z.strictObject({
  text: z.string().optional(),
  calls: z.array(z.strictObject({ name: toolName, input: z.unknown().optional() })).optional(),
  stopReason: z.string().optional(),
});

const expectedCall = z.preprocess(
  (given) => (typeof given === 'string' ? { name: given } : given),
  z.strictObject({ name: toolName, input: object.optional() }),
);

export const caseSchema = z.strictObject({
  name: z.string().optional(),
  agent: z.string().optional(),
  task: content('task'),
  /** A conversation's later messages. Each is sent once the one before is answered. */
  messages: z.array(content('message')).optional(),
  vars: object.optional(),
  expect: z
    .strictObject({
      status: z.enum(['answered', 'stopped', 'failed']).default('answered'),
      contains: listOf(z.string()),
      calls: listOf(expectedCall),
      never: listOf(toolName),
      maxTurns: count().optional(),
      maxToolCalls: count(0).optional(),
      maxUsd: z.number().min(0).optional(),
    })
    .prefault({}),
  calls: z.array(recordedCall).optional(),
  replies: z.array(recordedReply).optional(),
  subagents: z
    .array(z.strictObject({ agent: z.string(), task: z.string(), replies: z.array(recordedReply) }))
    .optional(),
});

export type Case = z.output<typeof caseSchema>;
export type RecordedCall = z.output<typeof recordedCall>;
export type RecordedReply = z.output<typeof recordedReply>;
