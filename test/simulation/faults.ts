// What can go wrong. Each fault may strike at any boundary that it applies to.
import { sendStop } from '../../src/client/stop';
import { readRun } from '../../src/history/run/runs';
import { allowance, outage, OUTAGES } from '../support/provider';
import { unlessRefused } from './person';

/** Played in place of the scripted reply. */
export const MODEL_FAULTS = {
  429: () => ({ error: { status: 429, headers: { 'retry-after': '12' } } }),
  500: () => ({ error: { status: 500 } }),
  529: () => ({ error: { status: 529 } }),
  ...Object.fromEntries(
    ['drop', 'close', 'stall', 'overloaded', 'garbled', 'gateway'].map((fault) => [
      fault,
      (reply) => ({ ...reply, fault }),
    ]),
  ),
};

const FREEZE_MS = 12_000;

/** Each is given the place where it strikes. It resolves when the activity there may go on. */
export const FAULTS = {
  kill({ episode, worker }) {
    worker.crash();
    episode.replaceWorker();
    throw new Error('Killed.');
  },
  async freeze({ episode, worker }) {
    episode.freezes += 1;
    // It thaws a moment before it hears that its work was given up.
    worker.freeze(FREEZE_MS + 500);
    episode.replaceWorker();
    // Sometimes it comes back with all that it remembers.
    if (episode.world.random() < 0.5) episode.world.clock.after(7000, () => worker.thaw());
    await episode.world.clock.sleepHeld(FREEZE_MS);
  },
  deploy: ({ episode }) => episode.deploy(),
  cancel: ({ episode, run, target }) => interfere(episode, run, () => episode.world.client.cancel(target)),
  terminate: ({ episode, run, target }) =>
    interfere(episode, run, async () => {
      run.terminated = true;
      await episode.world.terminate(await episode.newestId(target));
    }),
  steer: ({ episode, run }) =>
    interfere(episode, run, async () => {
      const text = `Note ${episode.faults}.`;
      await episode.world.client.steer(run.id, text);
      run.said.push(text);
    }),
  outage({ episode }) {
    const kind = episode.pick([...Object.keys(OUTAGES), 'slow']);
    const until = episode.world.clock.now() + episode.pick([2000, 10_000, 60_000]);
    episode.note(`${kind} until ${(until - episode.began) / 1000}`);
    if (kind === 'slow') allowance(episode.api, { perSecond: 0.5, burst: 1 });
    else outage(episode.api, kind, (now) => now < until, { countsStill: episode.pick([true, false]) });
  },
  'stray approval': ({ episode, run }) =>
    meanwhile(episode, async () =>
      episode.world.store.signal(await episode.newestId(run.id), 'approve', { id: 'call-9-9' }),
    ),
  'second submit': ({ episode, run }) => meanwhile(episode, () => episode.submit(run)),
  retention: ({ run }) => run.chat.forgetRollovers(),
  message: ({ episode, run }) => meanwhile(episode, () => run.chat.interject()),
  edit: ({ episode, run }) => meanwhile(episode, () => run.chat.edit()),
  // Not `client.stop`, which waits for the reply to end while the activity that it struck waits for this.
  stop: ({ episode, run }) =>
    interfere(episode, run, async () =>
      sendStop(episode.world.store, await readRun(episode.world.store, run.id)),
    ),
  'repeated message': ({ episode, run: { chat } }) =>
    meanwhile(episode, () => chat.interject(episode.pick(chat.sent))),
};

/** Kills are drawn more often, since they are what the promises are most about. */
export function faultsFor({ chat }) {
  const unfit = chat ? ['second submit'] : ['stop', 'message', 'edit', 'retention', 'repeated message'];
  return ['kill', 'kill', 'kill', 'freeze', ...Object.keys(FAULTS).filter((fault) => !unfit.includes(fault))];
}

function interfere(episode, run, act) {
  run.interfered = true;
  return meanwhile(episode, act);
}

/** Half of the time, the act has landed before the activity goes on. */
async function meanwhile({ world }, act) {
  const acted = unlessRefused(act());
  if (world.random() < 0.5) await acted.finally(world.clock.letPass());
}
