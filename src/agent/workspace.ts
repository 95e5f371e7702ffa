// The `workspace` option.
import { z } from 'zod';
import { UsageError } from '../core/errors';
import { parseHost } from './hosts';

export interface WorkspaceOptions {
  /** A folder, or a git URL with an optional `#REF`. It is copied, never changed. */
  from?: string;
  /** A command that makes what git ignores, such as installed packages. It runs again after a restore. */
  setup?: string;
  /** The hosts that commands may reach. Default none. */
  network?: string[];
  /** The variables that commands get. Default none. */
  env?: Record<string, string | undefined>;
  /** `false` is for a worker that is already in a container of its own. */
  sandbox?: boolean;
}

export const WORKSPACE_TOOLS = ['bash', 'read', 'write', 'edit', 'glob', 'grep'];

const text = (error: string) => z.string(error).trim().min(1, error);

const NOT_HOSTS = 'must be a list of hosts, such as ["registry.npmjs.org"]';

const host = text(NOT_HOSTS).superRefine((entry, context) => {
  const parsed = parseHost(entry);
  if (typeof parsed === 'string') context.addIssue(parsed.replace(/\.$/, ''));
});

const settings = z.strictObject(
  {
    from: text('must be a folder or a git URL').optional(),
    setup: text('must be a command').optional(),
    network: z.array(host, NOT_HOSTS).default([]),
    env: z.record(z.string(), z.string('must be text, and is not set')).default({}),
    sandbox: z.boolean('must be true or false').default(true),
  },
  { error: ({ code }) => (code === 'invalid_type' ? 'must be true, or an object of settings' : undefined) },
);

/** It holds secrets, so it never leaves the worker. */
export type WorkspaceSettings = z.output<typeof settings> & {
  /** The folders of the agent's skills, by their paths in the sandbox. */
  readOnly?: Record<string, string>;
};

// Not a union, which would hide what is wrong inside the object.
export const workspaceOption = z
  .preprocess(
    (given) => (given === true ? {} : given === false ? null : given),
    settings.nullable().transform((given) => given ?? (false as const)),
  )
  .optional();

export function refuseWorkspaceNames(names: string[], subject: string): void {
  const taken = names.find((name) => WORKSPACE_TOOLS.includes(name));
  if (taken) throw new UsageError(`${subject}: a workspace adds a tool named "${taken}". Rename yours.`);
}
