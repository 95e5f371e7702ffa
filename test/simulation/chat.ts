// The people in a conversation: two who send messages, and one who decides its calls when `onWaiting` says so.
import { isDeepStrictEqual } from 'node:util';
import { replyTo } from '../../src/client/reply';
import { deliver } from '../../src/client/send';
import { sleep } from '../../src/clock';
import { agentQueue, runOf } from '../../src/core/ids';
import { isOpen } from '../../src/core/run/report';
import { messagesHeld } from '../../src/history/conversation/messages';
import { findNewest, lineage } from '../../src/history/journal/executions';
import { Journal } from '../../src/history/journal/journal';
import { messagesOf } from '../../src/http/messages';
import { digest, document, filesIn, pdf, text } from '../support/files';
import { answerTo, EDIT, heardIn, mishaps, resultsAmong, WISHES, wording } from '../support/talk';
import { taskOf } from './kinds';
import { attend, STUCK_MS, unlessRefused } from './person';

const MESSAGES_EACH = 3;
const PAUSES_MS = [0, 0, 100, 1000, 20_000];
/** Longer than any fault takes to land. */
const QUIET_MS = 120_000;
const RETENTION_MS = 3000;
const LAST_LIMIT_USD = 5;

/** No image, since sharp reads one in real time, and a seed would then not replay. */
const fileOf = (n) => pdf(1, `File ${n}`);

export class Chat {
  sent = [];
  /** How many times a message was sent again. */
  repeats = 0;
  /** The `n` of each call that someone has taken up, and of each whose answer a worker confirmed. */
  decided = new Set();
  answered = [];
  /** The text of each reply that `onEnd` was told of. */
  ended = new Set();
  underWay = [];

  constructor(episode, run) {
    Object.assign(this, { episode, run, world: episode.world });
    // In a hurried one, most calls are withdrawn before anyone can decide them.
    this.isCalm = episode.pick([true, false]);
    this.isPoor = episode.pick([true, false, false, false]);
    if (this.isPoor) run.limitUsd = 0.08;
  }

  async play() {
    await Promise.all([this.sender(), this.sender()]);
    await this.settle();
    this.run.limitUsd = LAST_LIMIT_USD;
    // The checks go by the last request, which must not be an old one that a frozen worker sends as it wakes.
    for (let freezes; freezes !== this.episode.freezes;) {
      freezes = this.episode.freezes;
      await this.send(this.compose('hello'));
      await this.settle();
    }
  }

  async sender() {
    const { episode, world, run } = this;
    for (let count = 0; count < MESSAGES_EACH; count++) {
      await sleep(world.clock, this.isCalm ? world.random() * QUIET_MS : episode.pick(PAUSES_MS));
      const message = this.compose();
      const [report] = await Promise.all([1, 2].slice(episode.pick([0, 1, 1])).map(() => this.send(message)));
      if (!['failed', 'cancelled'].includes(report?.status)) continue;
      const next = episode.pick(['retry', 'resume', 'go on']);
      episode.note(`${run.id} ${next} after ${report.reason ?? report.status}`);
      if (next === 'retry') await this.send(message);
      if (next === 'resume') await unlessRefused(world.client.resume(run.id));
    }
  }

  /** Resumes it until it has been left alone for a while. */
  async settle() {
    for (let faults; faults !== this.episode.faults;) {
      faults = this.episode.faults;
      while (this.underWay.length > 0) await this.underWay.shift();
      await attend(this.episode, this.run);
      await sleep(this.world.clock, QUIET_MS);
    }
  }

  compose(wish = this.episode.pick(['refund', 'refund', 'ask', ...Object.keys(WISHES)])) {
    const after = this.sent.filter(({ accepted }) => accepted).map(({ n }) => n);
    const message = { n: this.sent.length, wish, after };
    this.sent.push(message);
    return message;
  }

  /** The two halves of `client.send`, apart, since a message's place in the order is fixed by the first. */
  async deliver(message) {
    const { n, wish } = message;
    const { id, limitUsd: usd } = this.run;
    this.episode.note(`${id} SEND ${n} ${wish}`);
    if (message.began) this.repeats += 1;
    message.began = true;
    const words = wording(id, n, wish);
    message.delivery = {
      agent: 'chatting',
      taskQueue: agentQueue('chatting'),
      task: wish === 'photo' ? [text(words), document(fileOf(n))] : words,
      messageId: `m${message.place ?? n}`,
      replace: message.place === undefined ? undefined : { key: String(n) },
      limits: { usd },
      vars: { customer: id },
    };
    const delivered = await deliver(this.world.store, id, message.delivery);
    message.accepted = true;
    return delivered;
  }

  async send(message, delivering = this.deliver(message)) {
    const { episode, world, run } = this;
    const stuck = new AbortController();
    const stopWatching = world.clock.after(STUCK_MS, () => stuck.abort());
    try {
      const delivered = await delivering;
      const report = await replyTo(world.store, message.delivery, delivered, { signal: stuck.signal });
      episode.note(
        `${run.id} REPLY ${message.n} ${report.reason ?? report.status} ${report.text.slice(0, 40)}`,
      );
      if (message.reply && report.status === 'answered' && !isDeepStrictEqual(message.reply, report))
        await episode.check(['messages: one was given two replies']);
      if (report.status === 'answered') message.reply ??= report;
      if (report.status === 'running') await episode.check(['messages: a sender was not kept waiting']);
      return report;
    } catch (error) {
      // Another edit came first, or the message has not arrived.
      if (error.code === 'no-such-message' && !message.reply) return void (message.refused = true);
      await episode.check([`messages: sending ${message.n} failed (${error.message})`]);
    } finally {
      stopWatching();
    }
  }

  /** For a fault, which does not wait for the reply. It resolves once the message is accepted. */
  interject(message = this.compose()) {
    const delivering = this.deliver(message);
    this.underWay.push(this.send(message, delivering));
    return delivering.catch(() => undefined);
  }

  /** Retention, cut to seconds. It takes days in life, so no reader is still following what it deletes. */
  forgetRollovers() {
    const { world, run } = this;
    world.deleteClosed(
      ({ launch, status, closeTime }) =>
        runOf(launch.workflowId) === run.id &&
        status === 'CONTINUED_AS_NEW' &&
        world.clock.now() - closeTime > RETENTION_MS,
    );
  }

  /** Whether the page loses anything when every closed execution goes. */
  async losesToRetention() {
    const { world, run } = this;
    if (!world.latest(await this.episode.newestId(run.id)).isOpen) return false;
    const page = () => messagesOf(world.store, run.id, { vars: { customer: run.id } });
    const before = await page();
    world.deleteClosed(({ launch }) => runOf(launch.workflowId) === run.id);
    const shown = JSON.stringify(before);
    const lacksOne = heardIn(this.requests.at(-1) ?? { messages: [] }).some(
      ({ n, wish }) => !shown.includes(wording(run.id, n, wish)),
    );
    return lacksOne || !isDeepStrictEqual(await page(), before);
  }

  /** Another message in the place of one that was sent. */
  edit() {
    const { n, place = n } = this.episode.pick(this.sent);
    this.steersBeforeEdit = this.run.said.length;
    return this.interject(Object.assign(this.compose(), { place }));
  }

  /** The messages that should stand after each that the conversation was handed, going by Temporal's order. */
  async lines() {
    const { store } = this.world;
    const [lines, ids] = [[[]], new Set()];
    for (const execution of await lineage(store, await findNewest(store, this.run.id))) {
      const journal = new Journal(store, execution);
      for (const { messageId, content } of await messagesHeld(journal, await journal.all())) {
        if (ids.has(messageId)) continue;
        ids.add(messageId);
        const [{ n }] = heardIn({ messages: [{ content }] });
        const [line, { place }] = [lines.at(-1), this.sent[n]];
        const at =
          place === undefined ? line.length : line.findIndex((m) => (this.sent[m].place ?? m) === place);
        if (at >= 0) lines.push([...line.slice(0, at), n]);
      }
    }
    return lines;
  }

  hear({ hook, report }) {
    if (hook === 'onEnd') return this.ended.add(report.text);
    for (const pending of report.pendingApprovals ?? report.pendingCalls) {
      if (!this.decided.has(pending.input.n)) this.underWay.push(this.decide(pending));
      this.decided.add(pending.input.n);
    }
  }

  async decide({ id: call, tool, input: { n } }) {
    const { episode, run } = this;
    const { client, clock } = this.world;
    await sleep(clock, episode.pick(PAUSES_MS));
    const way = episode.pick(['agree', 'edit', 'edit', 'deny', 'withdraw']);
    episode.note(`${run.id} ${way} ${call} ${tool} ${n}`);
    if (way === 'deny') return unlessRefused(client.deny(run.id, call));
    // The decision that follows comes too late, and so is not added to what may run.
    if (way === 'withdraw') await this.interject(this.compose('hello'));
    if (tool === 'ask') {
      const decided = await unlessRefused(client.answer(run.id, call, answerTo(n)));
      return decided?.confirmed && this.answered.push(n);
    }
    const input = way === 'edit' ? { n: n + EDIT } : undefined;
    if (input && episode.pick([true, false]))
      await unlessRefused(client.approve(run.id, call, { input: { n: 'all' } }));
    if (way !== 'withdraw') run.approved.add(`${tool} ${input?.n ?? n}`);
    // An edit that is not valid holds the call until a worker has checked it.
    while (!(await unlessRefused(client.approve(run.id, call, { input }))) && (await this.mayWait(call)))
      await sleep(clock, 5000);
  }

  async mayWait(call) {
    const report = await this.world.client.show(this.run.id);
    return isOpen(report) && call.startsWith(`call-${report.turns}-`);
  }

  get requests() {
    return this.episode.api.requests
      .map(({ body }) => body)
      .filter((body) => taskOf(body)[1] === this.run.id);
  }

  /** What must hold once the last message has its answer, and no more faults strike. */
  async *broken() {
    const { run, requests } = this;
    const edits = this.sent.filter(({ place }) => place !== undefined);
    const lines = edits.length > 0 ? await this.lines() : undefined;
    const hasStood = (n) => lines.some((line) => line.includes(n));
    const isGone = (n) => lines && !lines.at(-1).includes(n) && (hasStood(n) || this.sent[n]?.refused);
    const sent = this.sent.filter(({ n }) => !isGone(n));
    yield* mishaps(requests, sent, (tool, n) => run.effects.has(`${tool} ${n}`), lines);
    const files = requests.flatMap(({ messages }) => filesIn(messages));
    const order = heardIn(requests.at(-1) ?? { messages: [] }).map(({ n }) => n);
    for (const { n, wish, reply } of sent) {
      // A message that met the budget gives up its files, so that the next can be answered.
      if (wish === 'photo' && !this.isPoor && !files.includes(digest(fileOf(n))))
        yield 'messages: a file was lost';
      // One reply can be to several messages, and then names the last.
      const named = Number(/^Re (\d+)/.exec(reply?.text)?.[1]);
      if (reply && !isGone(named) && order.indexOf(named) < order.indexOf(n))
        yield "messages: one got an earlier one's reply";
      // A termination ends the hooks that are under way, and the turn that an answer was for.
      if (reply && !run.terminated && !this.ended.has(reply.text)) yield 'hooks: onEnd missed a reply';
    }
    const results = resultsAmong(requests);
    if (
      !run.terminated &&
      this.answered.some((n) => !isGone(n) && !results.some(({ text }) => text.includes(answerTo(n))))
    )
      yield 'messages: an answer was lost';

    for (const message of this.sent.filter(({ refused }) => !refused)) {
      const report = await this.send(message);
      if (message.reply && report?.status !== 'answered') yield 'messages: one lost its reply';
    }
    if (this.requests.length > requests.length) yield 'messages: one was billed again';

    const { deploys } = this.episode;
    if (deploys === 0) return;
    await this.send(this.compose('hello'));
    if (!JSON.stringify(this.requests.at(-1).system).includes(`Deploy ${deploys}.`))
      yield 'deploys: a new message met an earlier agent';
  }
}
