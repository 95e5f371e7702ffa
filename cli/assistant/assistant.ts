import {
  WORKSPACE_TOOLS,
  LONGEST_COMMAND_MS,
  type Folder,
  type WorkspaceTool,
} from '../../activities/workspace/tools';
import { locate } from '../../activities/workspace/tools/paths';
import { ToolFailure, type Agent, type ToolContext } from '../../src/agent/define';
import { REDACTED } from '../../src/agent/secrets';
import type { AgentFlags } from '../input/flags';
import { isCredentialFile, textOf } from '../../src/agent/credential-files';
import { KnownSecrets } from './known-secrets';

/** These never show a credential file, so one that their arguments name is not in their results. */
const GUARDED = ['read', 'glob', 'grep', 'write', 'edit'];

/** The agent that `run` and `chat` use when they are given none. */
export function assistant(
  { model = 'claude-sonnet-5-6', allowWrite, allowShell, allowHost, sandbox, yes }: AgentFlags,
  workdir = process.cwd(),
): Agent {
  const secrets = new KnownSecrets(workdir);
  // The file tools keep to the folder by themselves, and so work on a machine that cannot sandbox.
  const files: Folder = { root: workdir, sandbox: false, isSecret: isCredentialFile };
  const shell: Folder = {
    root: workdir,
    sandbox,
    network: allowHost,
    listSecrets: () => secrets.filesInFolder(),
  };
  const { bash, read, write, edit, glob, grep } = WORKSPACE_TOOLS;
  return {
    name: 'assistant',
    model,
    instructions:
      "You work in the user's current folder, through your tools. Look before you answer, and name the files that you rely on. " +
      'You are done when the task is answered, or when you can say what prevents that.',
    tools: {
      read: { ...toolIn(files, read), effect: 'read' },
      glob: { ...toolIn(files, glob), effect: 'read' },
      grep: { ...toolIn(files, grep), effect: 'read' },
      ...(allowWrite && {
        write: { ...toolIn(files, keepingSecrets(write, secrets)), effect: 'idempotent' },
        edit: toolIn(files, edit),
      }),
      ...(allowShell && {
        // A function is asked at each call, so a resume is not bound by whether the run began with --yes.
        bash: { ...toolIn(shell, bash), timeout: LONGEST_COMMAND_MS + 60_000, approval: () => !yes },
      }),
    },
    hooks: {
      // It sees every result and error, those of --mcp-config too, before any is cut or stored.
      async afterTool({ name, input, result }) {
        await secrets.learn();
        const given = GUARDED.includes(name) ? [] : Object.values((input ?? {}) as object).flat();
        return secrets.redact(result, given.filter((value) => typeof value === 'string').join(' '));
      },
    },
  };
}

const toolIn = <Input>(folder: Folder, tool: WorkspaceTool<Input>) => ({
  description: tool.description,
  input: tool.input,
  run: (input: Input, { signal }: ToolContext) => tool.run(input, { ...folder, signal }),
});

/** The model has seen a file with its secrets redacted, and must not save it that way. */
const keepingSecrets = (write: typeof WORKSPACE_TOOLS.write, secrets: KnownSecrets): typeof write => ({
  ...write,
  async run(input, folder) {
    await secrets.learn();
    const before = textOf((await locate(input.file_path, folder)).path) ?? '';
    if (!input.content.includes(REDACTED) || secrets.redact(before) === before)
      return write.run(input, folder);
    throw new ToolFailure(`That would put ${REDACTED} in the place of a secret in ${input.file_path}.`, {
      errorClass: 'permission',
      advice: 'Use edit to change the other parts of the file.',
      nothingHappened: true,
    });
  },
});
