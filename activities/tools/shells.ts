// Gives each run a shell of its own in the SDK's bash tool. That tool keeps one shell for each `_sessionThread` in the
// context of its calls, and kills it when the thread's signal aborts. The SDK does not publish this, and a wrapper may
// drop the context, so a tool that is not seen to look at the thread serves only one run at a time.
import { randomUUID } from 'node:crypto';
import type { OwnTool } from '../../src/agent/compile-tool';
import { ToolFailure } from '../../src/agent/define';

/** What one run has in the tools that look at threads. */
interface Thread {
  key: string;
  ended: AbortController;
  /** The bash tools that the run has called. */
  used: Map<Shell, OwnTool>;
  idle: NodeJS.Timeout;
}

/** What is known of one bash tool. */
interface Shell {
  /** The runs that have called it, and have not ended. */
  runs: Set<string>;
  takesThreads: boolean;
  /** Until that is known, calls go one after another. */
  lastCall: Promise<unknown>;
}

const shared = (name: string) =>
  new ToolFailure(
    `Not run: another run is using the one shell of "${name}". In the agent's code, pass the context on, as in ` +
      'run: (input, context) => bash.run(input, context), with a current @anthropic-ai/sdk. Or make the tool in forRun.',
    { errorClass: 'permission', nothingHappened: true },
  );

export class Shells {
  private readonly threads = new Map<string, Thread>();
  private readonly shells = new WeakMap<object, Shell>();

  constructor(private readonly idleMs: number) {}

  /** The tool as one run calls it. Any tool gets the thread, since it may hand its context to a bash tool. */
  bind(run: string, tool: OwnTool): OwnTool {
    return {
      ...tool,
      run: (input, context, call) => {
        const start = (onLook?: () => void) =>
          tool.run(input, Object.assign({ _sessionThread: this.handle(run, onLook) }, context), call);
        return tool.shell ? this.runInShell(run, tool, context.signal, start) : start();
      },
    };
  }

  /** The tool's own `close` kills the shells of all runs, so it has to wait for the last. */
  servesOthers({ shell }: OwnTool, run: string): boolean {
    return [...((shell && this.shells.get(shell)?.runs) ?? [])].some((other) => other !== run);
  }

  heardOf(run: string): void {
    this.threads.get(run)?.idle.refresh();
  }

  /** Kills the shells of one run, or of all. */
  close(run?: string): void {
    for (const id of run === undefined ? [...this.threads.keys()] : [run]) {
      const thread = this.threads.get(id);
      if (!thread) continue;
      this.threads.delete(id);
      clearTimeout(thread.idle);
      thread.ended.abort();
      for (const [shell, { close }] of thread.used) {
        // After its `close`, a tool with one shell starts a new one.
        if (shell.runs.delete(id) && !shell.takesThreads)
          shell.lastCall = Promise.resolve()
            .then(close)
            .catch(() => undefined);
      }
    }
  }

  private async runInShell(
    run: string,
    tool: OwnTool,
    signal: AbortSignal,
    start: (onLook: () => void) => unknown,
  ): Promise<unknown> {
    const shell = this.shells.get(tool.shell!) ?? {
      runs: new Set(),
      takesThreads: false,
      lastCall: Promise.resolve(),
    };
    this.shells.set(tool.shell!, shell);
    const before = shell.lastCall;
    let letNextGo!: () => void;
    shell.lastCall = new Promise<void>((resolve) => (letNextGo = resolve));
    try {
      await before;
      signal.throwIfAborted();
      if (shell.takesThreads) letNextGo();
      else if (this.servesOthers(tool, run)) throw shared(tool.rules.name);
      signal.addEventListener('abort', letNextGo);
      shell.runs.add(run);
      this.threadOf(run).used.set(shell, tool);
      return await start(() => {
        shell.takesThreads = true;
        letNextGo();
      });
    } finally {
      letNextGo();
    }
  }

  /** Most tools never look at it, so the thread is made when one does. */
  private handle(run: string, onLook?: () => void): object {
    const look = () => (onLook?.(), this.threadOf(run));
    return Object.defineProperties(
      {},
      { key: { get: () => look().key }, signal: { get: () => look().ended.signal } },
    );
  }

  private threadOf(run: string): Thread {
    const thread = this.threads.get(run) ?? {
      // A shell that was killed stays dead under its key, and the run may be resumed.
      key: randomUUID(),
      ended: new AbortController(),
      used: new Map(),
      idle: setTimeout(() => this.close(run), this.idleMs).unref(),
    };
    this.threads.set(run, thread);
    return thread;
  }
}
