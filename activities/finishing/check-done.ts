// The agent's `done`, which is the user's code. Only `true`, or a command that exits 0, lets an answer pass.
import { inspect } from 'node:util';
import { check } from '../../src/agent/schemas';
import { messageOf } from '../../src/core/errors';
import type { Unmet } from '../../src/core/finishing/shapes';
import { FINISHING } from '../../src/core/rulebook/finishing';
import type { DoneRequest, OutputOf } from '../../src/core/run/protocol';
import { cut, oneLine } from '../../src/core/text';
import { withDeadline } from '../attempts';
import type { FreezeOptions } from '../freeze';
import { cancelledByStop, currentRun, type Host } from '../host';
import { jsonIn } from '../model/check-output';
import type { Setup } from '../setups';
import { commandText } from '../workspace/tools/bash';
import type { Workspaces } from '../workspace/workspaces';

const { says, verdictBytes } = FINISHING;

const broken = (text: string): Unmet => ({ text, isBroken: true });

/** Throws where this worker cannot check at all, so that another may. */
export async function checkDone(
  { agents, setups, workspaces }: Pick<FreezeOptions, 'agents' | 'setups' | 'workspaces'>,
  request: DoneRequest,
  host: Host,
): Promise<OutputOf<'checkDone'>> {
  const agent = agents.get(request.agent);
  if (!agent?.done)
    throw new Error(
      `This worker's "${request.agent}" has no done, so the answer was not checked. Resume the run.`,
    );
  const began = host.clock.now();
  const setup = await setups.of(agent, host, request.scope);
  const stoppable = cancelledByStop(host);
  const checking =
    typeof agent.done === 'string'
      ? runCommand(workspaces, agent.done, setup, request, stoppable)
      : callCheck(agent.done, setup, request, stoppable);
  const verdict = await checking.then(
    (unmet) => ({ unmet: unmet && { ...unmet, text: cut(setup.redact(unmet.text), verdictBytes) } }),
    (error: unknown) => {
      if (!host.stopped.aborted) throw error;
      return { isStopped: true } as const;
    },
  );
  return { ...verdict, elapsedMs: host.clock.now() - began };
}

async function callCheck(
  done: Exclude<Setup['agent']['done'], string | undefined>,
  { agent, vars }: Setup,
  { text, timeoutMs }: DoneRequest,
  host: Host,
): Promise<Unmet | undefined> {
  async function verdict(signal: AbortSignal): Promise<Unmet | undefined> {
    try {
      // Parsed again, since JSON would not have carried all that a schema can make.
      const output = agent.output && (await check(agent.output.schema, jsonIn(text)));
      const given = await done({ text, output, vars, runId: currentRun(host), signal });
      if (given === true) return undefined;
      if (typeof given === 'string' && given.trim()) return { text: given };
      return broken(says.noVerdict(oneLine(inspect(given), 200)));
    } catch (error) {
      return broken(says.threw(messageOf(error)));
    }
  }
  const { unmet } = await withDeadline(host, {
    deadlineMs: timeoutMs,
    run: async (signal) => ({ unmet: await verdict(signal) }),
    interrupted: () => ({ unmet: broken(says.late(timeoutMs)) }),
    dropsLate: true,
  });
  // A stop, or the worker's shutdown, says nothing of the answer.
  if (unmet?.isBroken) host.cancelled.throwIfAborted();
  return unmet;
}

async function runCommand(
  workspaces: Workspaces,
  command: string,
  { workspace: settings }: Setup,
  { files, timeoutMs }: DoneRequest,
  host: Host,
): Promise<Unmet | undefined> {
  if (!settings || !files) return broken(says.threw('The run has no workspace for the command.'));
  const result = await workspaces.tryCommand(host, { files, settings }, command, timeoutMs);
  if (result.exitCode === 0 && !result.exceeded) return undefined;
  const text = says.commandFailed(command, commandText(result, timeoutMs));
  return result.exceeded === 'time' ? broken(text) : { text };
}
