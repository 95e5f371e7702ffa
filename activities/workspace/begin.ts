import { UsageError } from '../../src/core/errors';
import type { Snapshot } from '../../src/core/workspace/snapshot';
import type { Host } from '../host';
import type { Setup } from '../setups';
import { sandboxProblem } from './sandbox';
import type { Workspaces } from './workspaces';

/**
 * The first files of a run that has a workspace of its own, unless it comes with files. Throws a `UsageError` if this
 * worker cannot give it one.
 */
export async function firstFiles(
  workspaces: Workspaces,
  { agent, workspace, borrowsFiles, redact }: Setup,
  host: Host,
  hasFiles?: boolean,
): Promise<{ files?: Snapshot; warnings: string[] }> {
  const subject = `Cannot run "${agent.name}"`;
  const problem = workspace?.sandbox && (await sandboxProblem());
  if (problem)
    throw new UsageError(
      `${subject}: ${problem} If the worker is in a container of its own, set the workspace's sandbox to false.`,
    );
  if (!workspace || borrowsFiles || hasFiles) return { warnings: [] };
  return workspaces.begin(host, workspace, subject).catch((error: unknown) => {
    throw error instanceof UsageError ? new UsageError(cutInside(redact(error.message))) : error;
  });
}

/** A setup's output says at its end what went wrong. */
const cutInside = (text: string) =>
  text.length > 2000 ? `${text.slice(0, 500)}\n…\n${text.slice(-1500)}` : text;
