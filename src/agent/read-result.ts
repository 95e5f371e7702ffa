// The tool that `context.pageResults` adds, as the model sees it. A worker gives it its code.
import { z } from 'zod';
import { UsageError } from '../core/errors';
import { READ_RESULT } from '../core/tools/paging';
import { compileTool, NO_CODE, type OwnTool, type ToolDefaults } from './compile-tool';

const MOST_SEARCHED = 1000;

const isBlank = (value: unknown) => value === null || value === '';

/** Models write numbers as text and text as numbers, and fill in what they could leave out. */
const input = z.strictObject({
  id: z.string().trim(),
  offset: z.preprocess(
    (value) =>
      isBlank(value) ? undefined : typeof value === 'string' ? Number(value.replace(/[,_]/g, '')) : value,
    z.int('must be a whole number').min(0, 'must be 0 or more').default(0),
  ),
  search: z.preprocess(
    (value) => (isBlank(value) ? undefined : typeof value === 'number' ? String(value) : value),
    z.string().max(MOST_SEARCHED, `must be ${MOST_SEARCHED} characters at most`).optional(),
  ),
});

export type ReadRequest = z.output<typeof input>;

const description =
  'Reads on in a tool result that was cut short, or searches all of it. The note in the cut result gives the input. ' +
  'To find something in a long result, search first, and then read at the offset of a match.';

export const readResult = (defaults: ToolDefaults): OwnTool => ({
  ...compileTool(READ_RESULT, { description, input, effect: 'read', run: NO_CODE }, defaults, READ_RESULT),
  definition: {
    name: READ_RESULT,
    description,
    input_schema: {
      type: 'object',
      properties: {
        id: { type: 'string', description: 'The id from the note in the cut result.' },
        offset: { type: 'integer', description: 'The character to read or search from. Default 0.' },
        search: {
          type: 'string',
          description:
            'Lists the places that have this text, in upper or lower case. It is plain text, not a pattern.',
        },
      },
      required: ['id'],
    },
  },
});

export function refuseReadResult(names: unknown[], subject: string): void {
  if (!names.includes(READ_RESULT)) return;
  throw new UsageError(
    `${subject}: context.pageResults adds a tool named "${READ_RESULT}", and the agent has one already. Rename yours.`,
  );
}
