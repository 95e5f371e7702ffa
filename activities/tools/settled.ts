import type { ToolError } from '../../src/core/tools/results';

/** A page of a stored result, or a result from an earlier run. `afterTool` has seen its text, and is not asked again. */
export class Settled {
  constructor(
    readonly value: unknown,
    readonly error?: ToolError,
  ) {}
}
