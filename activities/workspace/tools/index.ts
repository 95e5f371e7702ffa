// A coding agent's tools, over one folder. They know nothing of runs.
import { bash } from './bash';
import { edit } from './edit';
import { read, write } from './files';
import { glob, grep } from './search';
import type { WorkspaceTool } from './tool';

export { commandText, LONGEST_COMMAND_MS } from './bash';
export type { Folder, WorkspaceTool } from './tool';

const lastCalls = new Map<string, Promise<unknown>>();

/** Two edits at once would lose one. And a command could put a link in a path that another tool has just checked. */
function oneAtATime<Input>(tool: WorkspaceTool<Input>): WorkspaceTool<Input> {
  return {
    ...tool,
    run(input, folder) {
      const { root, signal } = folder;
      const call = (lastCalls.get(root) ?? Promise.resolve()).then(() => {
        signal?.throwIfAborted();
        return tool.run(input, folder);
      });
      const forget = () => lastCalls.get(root) === ended && lastCalls.delete(root);
      const ended: Promise<unknown> = call.then(forget, forget);
      lastCalls.set(root, ended);
      return call;
    },
  };
}

export const WORKSPACE_TOOLS = {
  bash: oneAtATime(bash),
  read: oneAtATime(read),
  write: oneAtATime(write),
  edit: oneAtATime(edit),
  glob: oneAtATime(glob),
  grep: oneAtATime(grep),
};
