// The checks of a Temporal cluster. None of them stores anything there.
import { randomBytes, randomUUID } from 'node:crypto';
import type { Client } from '@temporalio/client';
import { redactor } from '../../src/agent/secrets';
import { connectClient, type Target } from '../../src/client/temporal/connection';
import { isPolled, retentionMs, temporalStore } from '../../src/client/temporal/store';
import { causesOf, messageOf, UsageError } from '../../src/core/errors';
import { MB } from '../../src/core/files/attachments';
import { agentQueue } from '../../src/core/ids';
import { SEARCH_ATTRIBUTES } from '../../src/core/run/display';
import { oneLine, plural, sentence, someOf } from '../../src/core/text';
import type { Indexed, IndexFilter } from '../../src/history/store';
import { serverStatus } from '../../src/server/embedded-server';
import { searchable } from '../../src/server/search-attributes';
import type { CommonFlags } from '../input/flags';
import { targetOf } from '../session';
import { failed, note, ok, untried, type Check, type Finding } from './finding';

interface Cluster {
  client: Client;
  isEmbedded: boolean;
  /** The agents of `--agent`. The assistant needs no worker. */
  agents: string[];
}

const CHECKS = { 'search attributes': attributes, retention, 'payload size': payloadSize, codec, worker };

const DEADLINE_MS = 20_000;
const DAY_MS = 86_400_000;
/** A run that stops in the night must still be there to resume in the morning. */
const LEAST_RETENTION_DAYS = 1;
const LARGEST_PAYLOAD_MB = 1.5;

export async function checkCluster(flags: CommonFlags, agents: string[]): Promise<Check[]> {
  let target: Target | undefined;
  const said = (error: unknown) => {
    const redact = redactor([target?.apiKey, ...Object.values(target?.metadata ?? {})]);
    const causes = error instanceof UsageError ? [error] : causesOf(error).slice(-1);
    return sentence(oneLine(redact(messageOf(causes[0] ?? error)), 600));
  };
  let client: Client;
  try {
    target = await targetOf(flags);
    client = await connectClient(target);
  } catch (error) {
    const rest = Object.keys(CHECKS).map((name) => ({ name, ...untried('it needs Temporal.') }));
    return [{ name: 'temporal', verdict: 'failed', detail: said(error) }, ...rest];
  }

  const cluster = { client, agents, isEmbedded: (await serverStatus())?.address === target.address };
  const where = `${cluster.isEmbedded ? 'the embedded server at ' : ''}${target.address}`;
  const checks = [{ name: 'temporal', ...ok(`Connected to ${where}, namespace "${target.namespace}".`) }];
  for (const [name, check] of Object.entries(CHECKS)) {
    const finding = await client.connection
      .withDeadline(Date.now() + DEADLINE_MS, () => check(cluster))
      .catch((error) =>
        failed(said(error), FIXES[name] ?? 'Check that your credentials allow this, and try again.'),
      );
    checks.push({ name, ...finding });
  }
  await client.connection.close();
  return checks;
}

/** For a check that threw. */
const FIXES: Record<string, string> = {
  'payload size': `Runs store payloads of up to ${LARGEST_PAYLOAD_MB} MB. Allow 2 MB in limit.blobSize.error and in any proxy, and use a codec that adds less than a third.`,
  codec: 'Check your data converter and its key.',
};

async function newestRun(client: Client, filter: IndexFilter): Promise<Indexed | undefined> {
  for await (const run of temporalStore(client).search(filter)) return run;
  return undefined;
}

async function attributes({ client, isEmbedded }: Cluster): Promise<Finding> {
  const all = Object.values(SEARCH_ATTRIBUTES);
  if (await searchable(client, all)) return ok(`All ${all.length} are registered.`);
  const missing = [];
  for (const attribute of all) if (!(await searchable(client, [attribute]))) missing.push(attribute);
  const problem = `The namespace lacks ${someOf(missing.map(({ name }) => name))}.`;
  const isUnused = missing.every((attribute) => attribute === SEARCH_ATTRIBUTES.forkOf);
  if (isEmbedded || isUnused || !(await newestRun(client, {})))
    return note(`${problem} loopfuse registers each when it is first needed, if it has permission.`);
  const pairs = missing.map(({ name, type }) => `--name ${name} --type ${TYPE_NAMES[type]}`).join(' ');
  return failed(
    `${problem} Listing runs is slower for it.`,
    `Run: temporal operator search-attribute create --namespace ${client.options.namespace} ${pairs}`,
  );
}

const TYPE_NAMES = {
  KEYWORD: 'Keyword',
  KEYWORD_LIST: 'KeywordList',
  BOOL: 'Bool',
  DOUBLE: 'Double',
  DATETIME: 'Datetime',
};

async function retention({ client }: Cluster): Promise<Finding> {
  const { namespace } = client.options;
  const days = (await retentionMs(client)) / DAY_MS;
  const kept = `A run that has ended is kept for ${plural(Number(days.toFixed(2)), 'day')}. After that it cannot be resumed, spend leaves it out, and its id starts a new run.`;
  return days >= LEAST_RETENTION_DAYS
    ? ok(kept)
    : failed(
        kept,
        `Keep runs longer: temporal operator namespace update --namespace ${namespace} --retention 720h`,
      );
}

/** Temporal checks a signal's size before it looks for the workflow, and there is none with this id. */
async function payloadSize({ client }: Cluster): Promise<Finding> {
  const payload = new Uint8Array(randomBytes(LARGEST_PAYLOAD_MB * MB));
  await temporalStore(client).signal(`loopfuse-doctor-${randomUUID()}`, 'doctor', payload);
  return ok(`A payload of ${LARGEST_PAYLOAD_MB} MB, the largest that a run stores, is accepted.`);
}

async function codec({ client, agents }: Cluster): Promise<Finding> {
  const { payloadConverter, payloadCodecs } = client.options.loadedDataConverter;
  const sample = 'A sample, with é and 語.';
  const context = {
    type: 'workflow',
    namespace: client.options.namespace,
    workflowId: 'loopfuse-doctor',
  } as const;
  let payloads = [payloadConverter.toPayload(sample, context)];
  for (const each of payloadCodecs) payloads = await each.encode(payloads, context);
  for (const each of payloadCodecs.toReversed()) payloads = await each.decode(payloads, context);
  if (payloadConverter.fromPayload(payloads[0]!, context) !== sample)
    return failed('The codec does not give back what it was given.', 'Make its decode undo its encode.');

  for (const agent of agents.length > 0 ? agents : [undefined]) {
    const run = await newestRun(client, { agent });
    if (run && !(await run.memo())) {
      return failed(
        `The run ${run.workflowId} was written through another codec or key, and cannot be read.`,
        'Give every worker, client and command the same one, with --data-converter FILE.',
      );
    }
  }
  return ok(
    payloadCodecs.length > 0
      ? 'It gives back what it was given.'
      : 'None is set, so Temporal stores transcripts unencrypted.',
  );
}

async function worker({ client, agents, isEmbedded }: Cluster): Promise<Finding> {
  if (agents.length === 0) return ok('None is needed: run and chat bring their own.');
  const unserved = [];
  for (const agent of agents) if (!(await isPolled(client, agentQueue(agent)))) unserved.push(agent);
  if (unserved.length === 0) return ok(`A worker is serving ${someOf(agents)}.`);
  const start = 'start one with: loopfuse worker --agent FILE';
  return isEmbedded
    ? ok(`run and chat bring their own. For submit or a client, ${start}`)
    : failed(`No worker is serving ${someOf(unserved)}.`, `Submitted runs wait until you ${start}`);
}
