// The six tools, as an agent with a workspace has them.
import { compileTool, NO_CODE, type OwnTool, type ToolDefaults } from '../../src/agent/compile-tool';
import type { ToolContext } from '../../src/agent/define';
import { secretsInside, secretsOfSetting } from '../../src/agent/find-secrets';
import type { WorkspaceSettings } from '../../src/agent/workspace';
import type { ToolRules } from '../../src/core/run/rules';
import { LONGEST_COMMAND_MS, WORKSPACE_TOOLS, type Folder, type WorkspaceTool } from './tools';

/** What `callInWorkspace` adds to a call's context. */
export type InFolder = ToolContext & { folder?: Folder };

/** A command is stopped by its own limit, which keeps its output, well before this. */
const COMMAND_TIMEOUT_MS = LONGEST_COMMAND_MS + 60_000;

/** A coding model reaches for git first, and would spend turns on finding this out. */
const NO_GIT =
  'The workspace has no .git, so git status, diff and log do not work. Your changes are recorded without a commit.';

type Reach = ToolRules['workspace'];

const compiled = new WeakMap<ToolDefaults, Map<Reach, [string, OwnTool][]>>();

export function workspaceTools({ network, sandbox }: WorkspaceSettings, defaults: ToolDefaults) {
  const reach = !sandbox ? 'unbound' : network.length > 0 ? 'networked' : 'contained';
  const known = compiled.get(defaults) ?? new Map<Reach, [string, OwnTool][]>();
  compiled.set(defaults, known);
  if (!known.has(reach))
    known.set(
      reach,
      Object.entries(WORKSPACE_TOOLS).map(([name, tool]) => [name, offered(name, tool, defaults, reach)]),
    );
  return known.get(reach)!;
}

function offered(name: string, given: WorkspaceTool, defaults: ToolDefaults, reach: Reach): OwnTool {
  const isCommand = name === 'bash';
  const definition = {
    description: isCommand ? `${given.description} ${NO_GIT}` : given.description,
    input: given.input,
    effect: given.changes ? 'write' : 'read',
    timeout: isCommand ? COMMAND_TIMEOUT_MS : undefined,
    run: (input: unknown, { folder, signal }: InFolder) =>
      folder ? given.run(input, { ...folder, signal }) : NO_CODE(),
  };
  const tool = compileTool(name, definition, defaults, 'The workspace');
  return { ...tool, rules: { ...tool.rules, workspace: isCommand ? reach : 'contained' } };
}

export const secretsOfWorkspace = ({ env, from = '', setup = '' }: WorkspaceSettings): string[] => [
  ...Object.entries(env).flatMap(secretsOfSetting),
  ...[from, setup].flatMap(secretsInside),
];
