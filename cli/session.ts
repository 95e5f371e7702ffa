import type { DataConverter } from '@temporalio/common';
import { AgentClient } from '../src/client/agent-client';
import { inheritTrace } from '../src/client/caller';
import { connectClient, resolveTarget, type Target } from '../src/client/temporal/connection';
import { temporalStore } from '../src/client/temporal/store';
import { uiLink } from '../src/client/ui-link';
import { UsageError } from '../src/core/errors';
import { readRunOrJob } from '../src/history/job/jobs';
import { newestOfAnyKind } from '../src/history/journal/executions';
import type { Store } from '../src/history/store';
import type { CommonFlags } from './input/flags';
import { setRemedy } from './output/lost-output';
import { colors, print, printJson, tell, typable } from './output/terminal';

/** A command's connection to Temporal. It ends with the process. */
export interface Session {
  target: Target;
  store: Store;
  client: AgentClient;
}

export async function targetOf({ dataConverter }: CommonFlags): Promise<Target> {
  return resolveTarget({ dataConverter: dataConverter ? await loadConverter(dataConverter) : undefined });
}

export async function connectTo(target: Target): Promise<Session> {
  inheritTrace();
  const temporal = await connectClient(target);
  return { target, store: temporalStore(temporal), client: new AgentClient(temporal) };
}

export const openSession = (flags: CommonFlags): Promise<Session> => targetOf(flags).then(connectTo);

async function loadConverter(file: string): Promise<DataConverter> {
  const { loadModule } = await import('./input/load.js');
  const converter = (await loadModule(file, 'data converter')).default as DataConverter | undefined;
  // Going on without it would write in the clear what was meant to be encrypted.
  if (converter?.payloadCodecs || converter?.payloadConverterPath || converter?.failureConverterPath)
    return converter;
  throw new UsageError(
    `${file} exports no data converter: end it with export default { payloadCodecs: [codec] }.`,
  );
}

/** Says which run or job this is, and where the Temporal UI has it. */
export async function announce(
  { store, target }: Session,
  id: string,
  verb: string,
  { exists = true } = {},
): Promise<void> {
  setRemedy(`Nothing is lost. Print the result again with: loopfuse wait ${id} (it takes --json)`);
  const link = uiLink(target, exists ? (await newestOfAnyKind(store, id)).workflowId : id);
  tell(`${verb} ${id}`, colors.bold);
  if (link) tell(link, colors.dim);
}

/** How a command that acts on a run ends: it says what it did, and whether the run lacks a worker to hear of it. */
export async function acknowledge(
  { store }: Session,
  id: string,
  done: string,
  { json }: CommonFlags,
  moreJson?: object,
): Promise<void> {
  setRemedy(`The command took effect, so do not repeat it. See the run with: loopfuse show ${id}`);
  const { report, noWorker } = await readRunOrJob(store, id, { text: Boolean(json) });
  if (json) printJson({ ...report, ...moreJson });
  else print(typable(done));
  if (noWorker) tell(typable(report.message), colors.yellow);
}
