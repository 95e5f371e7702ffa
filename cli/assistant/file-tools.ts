// The SDK's file tools, kept away from credential files.
import { resolve } from 'node:path';
import {
  betaEditTool,
  betaGrepTool,
  betaReadTool,
  betaWriteTool,
  type AgentToolContext,
} from '@anthropic-ai/sdk/tools/agent-toolset/node';
import { ToolFailure } from '../../src/agent/define';
import { REDACTED } from '../../src/agent/secrets';
import { isCredentialFile, textOf } from '../../src/agent/credential-files';
import type { KnownSecrets } from './known-secrets';

type SdkTool = ReturnType<typeof betaReadTool>;
type Input = Partial<Record<'file_path' | 'path' | 'content', string>>;

const refused = (message: string, advice: string) =>
  new ToolFailure(message, { errorClass: 'permission', advice, nothingHappened: true });

export function guardedFileTools(folder: AgentToolContext, secrets: KnownSecrets) {
  const pathOf = ({ file_path, path }: Input) => resolve(folder.workdir, file_path ?? path ?? '.');

  /** A file that the model may not see is also one that it cannot change without harm. */
  const guarded = (tool: SdkTool, run: SdkTool['run'] = tool.run): SdkTool => ({
    ...tool,
    run(input: Input, context) {
      // The SDK takes one of the two keys, and ignores the other.
      const named = [input.file_path, input.path].find((path) => path && isCredentialFile(pathOf({ path })));
      if (!named) return run(input, context);
      throw refused(
        `${named} holds credentials, so it is neither shown nor changed.`,
        'Go on without it. A template such as .env.example can be read, or ask the user.',
      );
    },
  });

  const [grep, write] = [betaGrepTool(folder), betaWriteTool(folder)];
  return {
    read: guarded(betaReadTool(folder)),
    edit: guarded(betaEditTool(folder)),
    grep: guarded(grep, async (input, context) =>
      withoutCredentialFiles((await grep.run(input, context)) as string),
    ),
    write: guarded(write, async (input: Input, context) => {
      await secrets.learn();
      const before = textOf(pathOf(input)) ?? '';
      if (!input.content?.includes(REDACTED) || secrets.redact(before) === before)
        return write.run(input, context);
      throw refused(
        `That would put ${REDACTED} in the place of a secret in ${input.file_path}.`,
        'Use edit to change the other parts of the file.',
      );
    }),
  };
}

/** Says nothing of the lines that it drops, or a series of patterns could spell a secret out. */
function withoutCredentialFiles(matches: string): string {
  const verdicts = new Map<string, boolean>();
  const isHidden = (path: string) =>
    verdicts.get(path) ?? verdicts.set(path, isCredentialFile(path)).get(path)!;
  // A line is PATH:NUMBER:TEXT, and the path may have colons too.
  const shown = matches
    .split('\n')
    .filter(
      (line) => ![...line.matchAll(/:\d+:/g)].slice(0, 3).some(({ index }) => isHidden(line.slice(0, index))),
    );
  return shown.join('\n').trim() ? shown.join('\n') : 'no matches';
}
