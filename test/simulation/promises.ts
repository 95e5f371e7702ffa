// Each promise, checked against what the model billed and the tools did, and never against the runner's own books.
import { isOpen } from '../../src/core/run/report';
import { textOf } from '../../src/core/transcript/messages';
import { asksForSummary } from '../support/basics';
import { KINDS, RIGHT, taskOf } from './kinds';

const ROUNDING = 1e-9;
/** No reservation is smaller: 2,000 tokens of prompt at the test's price. */
const LEAST_CALL_USD = 0.006;

const billOf = ({ api }, ids) =>
  api.requests.reduce((sum, { body, usd }) => sum + (ids.includes(taskOf(body)[1]) ? usd : 0), 0) - ROUNDING;

const pooled = ({ runs }) => runs.filter(({ kind }) => KINDS[kind].pool);

/** What must hold at every moment. */
export async function* brokenNow(episode, run) {
  const { id, effects, approved, said, interfered } = run;
  // The bill is read first, since it can only grow while the report is read.
  const bill = billOf(episode, [id]);
  if (run.chat && !run.chat.sent.some(({ accepted }) => accepted)) return;
  const { spend, status, text, escalations } = await episode.world.client.show(id);
  run.escalations = escalations;
  if (KINDS[run.kind].agent === 'checked' && status === 'answered' && text !== RIGHT)
    yield 'finishing: an answer that fails its check was accepted';
  if (bill > run.limitUsd) yield 'budget: billed over the limit';
  if (bill > spend.usd) yield 'budget: reported less than the bill';
  if (
    billOf(
      episode,
      pooled(episode).map(({ id }) => id),
    ) > episode.poolUsd
  )
    yield 'budget: billed over the pool';

  for (const [call, keys] of effects) {
    const [tool] = call.split(' ');
    if (['send', 'refund', 'pay', 'charge'].includes(tool) && keys.length > 1)
      yield `effects: ${tool} was repeated`;
    // The looping model itself asks twice before it is refused, and again each time that a person overrides the guard.
    if (tool === 'knock' && keys.length > 2 && !interfered) yield 'effects: knock was repeated';
    if (tool === 'bomb' && keys.length > 2 && !interfered && !episode.struckWith('freeze'))
      yield 'finishing: a call was let kill a third worker';
    if (tool === 'put' && new Set(keys).size > 1) yield 'effects: an idempotent call changed its key';
    if (tool === 'refund' && !approved.has(call)) yield 'effects: a call ran without approval';
  }

  for (const { body, rejected } of episode.api.requests.slice(episode.requestsChecked)) {
    if (rejected) yield `crashes: an invalid request (${rejected})`;
    const messages = body.messages.map(({ content }) => textOf(content));
    if (said.some((text) => messages.indexOf(text) !== messages.lastIndexOf(text)))
      yield 'crashes: a message was doubled';
  }
  episode.requestsChecked = episode.api.requests.length;
}

/** Whether the run, or its pool even at the end, is short of what its next call could cost. */
async function lackedMoney({ world }, { pool, spend, neededUsd }) {
  if (spend.limitUsd - spend.usd < neededUsd) return true;
  return pool !== undefined && (await world.client.showPool(pool)).availableUsd < neededUsd;
}

/** What must hold once a run has had its last resume. */
export async function* brokenAtEnd(episode, run) {
  yield* brokenNow(episode, run);
  const report = await episode.world.client.show(run.id);
  const { ends, exactly = {} } = KINDS[run.kind];
  const ending = report.reason ?? report.status;
  const promise = ends === 'loop' ? 'loops' : 'finishing';
  if (isOpen(report)) return yield `${promise}: the run is stuck`;
  if (report.status === 'stopped' && !report.diagnosis) yield 'loops: a stop has no diagnosis';
  if (run.failure) yield `finishing: the run failed (${run.failure})`;
  if (run.chat) return yield* brokenChat(run, report);
  if (ending === 'budget' && (ends === 'budget' || (await lackedMoney(episode, report)))) return;
  if (run.kind === 'thrifty' && /more money than is left/.test(report.message)) return;
  // A run that a fault ended just as it reached its limit has nothing left to resume with.
  if (/Raise limits/.test(run.refusal)) return;
  if (ending !== ends) return yield `${promise}: ${run.kind} ended as ${ending} (${report.message})`;

  const summarised = episode.api.requests.filter(({ body }) => asksForSummary(body));
  // Dense text can bring on a summary to save money, after which the script begins again.
  const beganAgain = run.kind !== 'compacting' && summarised.some(({ body }) => taskOf(body)[1] === run.id);
  if (
    !run.interfered &&
    !beganAgain &&
    Object.entries(exactly).some(([field, value]) => report[field] !== value)
  )
    yield `${promise}: ${run.kind} ended at turn ${report.turns} (${report.message})`;
  if (ending !== 'answered') return;
  // A summary takes the place of messages that the model has read.
  const transcript = JSON.stringify([(await episode.world.client.export(run.id)).messages, summarised]);
  // An answer stands if no money is left to reply to a late steer, and the report then lists that steer.
  const isBroke = await lackedMoney(episode, { ...report, neededUsd: LEAST_CALL_USD });
  const excused = (isBroke && report.unreadSteers) || [];
  if (run.said.some((text) => !transcript.includes(text) && !excused.includes(text)))
    yield 'crashes: a message was lost';
}

async function* brokenChat({ chat, said, terminated }, { status, reason, message }) {
  // A fault can add a last message that sends the model round in circles, or end the workflow once it is idle.
  if (status === 'stopped' && reason !== 'loop') yield `finishing: chat ended as ${reason} (${message})`;
  const transcript = JSON.stringify(chat.requests);
  // An edit takes back all that followed its message. Only a workflow that lives on knows which steers had no reply.
  const lost = said.slice(terminated ? chat.steersBeforeEdit : 0).find((text) => !transcript.includes(text));
  if (status === 'answered' && lost) yield `crashes: a message was lost (${lost})`;
  yield* chat.broken();
}

/** What must hold once every run has ended and the pool has had time to look for lost loans. */
export async function* brokenPool(episode) {
  const { client } = episode.world;
  const { lentUsd, spentUsd } = await client.showPool('shared');
  const reports = await Promise.all(pooled(episode).map(({ id }) => client.show(id)));
  const reported = reports.reduce((sum, { spend }) => sum + spend.usd, 0);
  if (lentUsd > 0) yield 'budget: a loan was never returned';
  if (
    spentUsd <
    billOf(
      episode,
      reports.map(({ id }) => id),
    )
  )
    yield 'budget: the pool booked less than the bill';
  // A run that is terminated just after it has told the pool what a call cost still reports that call's worst case.
  const terminated = episode.world.executions.some(({ status }) => status === 'TERMINATED');
  if ((terminated ? spentUsd - reported : Math.abs(spentUsd - reported)) > 1e-6)
    yield `budget: the pool booked ${spentUsd}, and its runs report ${reported}`;
}
