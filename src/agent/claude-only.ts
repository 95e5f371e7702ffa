// What only Anthropic's API can do. An agent with any other model is refused it, since a fallback gets the same prompt.
import { UsageError } from '../core/errors';
import type { ModelRoute } from '../core/run/rules';
import type { ToolDefinition } from '../core/transcript/types';

const FEATURES = {
  serverTools: ['serverTools', 'Give the agent a tool of your own, or an MCP server.'],
  cache: ['context.cache: "1h"', 'Leave it out: other providers decide for themselves how long to cache.'],
  batch: ['batches', 'Run the job without them.'],
} as const;

type Models = { route: ModelRoute }[];

function refuse(models: Models, subject: string, [what, fix]: readonly [string, string]): void {
  const other = models.find(({ route }) => route.via)?.route;
  if (!other) return;
  throw new UsageError(
    `${subject}: only Claude has ${what}, and "${other.model}" is served by ${other.via!.provider}. ${fix}`,
  );
}

export function needsClaude(feature: keyof typeof FEATURES, models: Models, subject: string): void {
  refuse(models, subject, FEATURES[feature]);
}

/** Claude knows such a tool by its type, and no other model would be told what it takes. */
export function refuseBuiltIn(
  tools: { definition: ToolDefinition }[],
  models: Models,
  subject: string,
): void {
  const tool = tools.find(({ definition }) => (definition.type ?? 'custom') !== 'custom')?.definition;
  const fix = 'Define it with a description and a schema.';
  if (tool) refuse(models, subject, [`the built-in tool "${tool.name}" (${tool.type})`, fix]);
}
