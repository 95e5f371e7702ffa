// A worker in this process for one run, on its private task queue, with live progress.
import { once } from 'node:events';
import { DefaultLogger, makeTelemetryFilterString, Runtime } from '@temporalio/worker';
import type { ActivitySet } from '../../activities';
import type { WaitOptions } from '../../src/client/wait';
import { sleep } from '../../src/clock';
import { privateQueue } from '../../src/core/ids';
import { isOpen, type Report, type Step } from '../../src/core/run/report';
import type { JobView } from '../../src/history/job/jobs';
import { newest } from '../../src/history/journal/executions';
import type { Store } from '../../src/history/store';
import { activitiesFor } from '../../worker/activities';
import { lateErrorText } from '../../worker/stray-errors';
import { serve, type AgentWorker } from '../../worker/worker';
import type { CommonFlags } from '../input/flags';
import type { AgentFile } from '../input/load';
import { followJob } from '../job/follow';
import { Progress, type Detail } from '../output/progress';
import { stepLine } from '../output/render';
import { colors, tell } from '../output/terminal';
import { connectTo, targetOf, type Session } from '../session';
import { Questions } from './questions';

/** Keeps Temporal's logs off the screen, and leaves signals to the command. */
export function quietTemporal(): void {
  const logger = new DefaultLogger('INFO', ({ message, meta }) => {
    if (process.env.LOOPFUSE_DEBUG) console.error(message, meta);
  });
  const filter = makeTelemetryFilterString({ core: 'ERROR' });
  Runtime.install({ logger, shutdownSignals: [], telemetryOptions: { logging: { filter, forward: {} } } });
}

export interface Attending {
  detail?: Detail;
  /** Hands the run something first, and gives its report once it has answered or needs a person. */
  first?: (options: WaitOptions) => Promise<Report>;
  /** Called when Ctrl-D is pressed at a question. */
  onEndOfInput?: () => void;
}

export class LocalWorker {
  session!: Session;
  /** Ends the waiting, and leaves the run open. */
  readonly leave = new AbortController();
  private readonly activities: ActivitySet;
  private serving!: Promise<AgentWorker>;
  private screen?: { progress: Progress; questions: Questions };
  /** For a job, whose items' steps are too many to show. */
  private jobProgress?: Progress;

  private constructor(
    private readonly id: string,
    file: AgentFile,
  ) {
    this.activities = activitiesFor({
      ...file,
      onStep: (step, run) => this.step(step, run),
      onText: (piece) => piece.run === id && this.screen?.progress.text(piece),
    });
  }

  static async start(id: string, file: AgentFile, flags: CommonFlags): Promise<LocalWorker> {
    const local = new LocalWorker(id, file);
    quietTemporal();
    const target = await targetOf(flags);
    // A worker boots in a thread of its own, and all that follows fits in that half second.
    local.serving = serve(target, [privateQueue(id)], local.activities, {
      onLateError: (late) => local.warn(lateErrorText(late)),
    });
    await Promise.race([local.serving, once(process, 'worker')]);
    local.session = await connectTo(target);
    return local;
  }

  warn(text: string): void {
    const progress = this.screen?.progress ?? this.jobProgress;
    if (progress) progress.line(text, colors.yellow);
    else tell(text, colors.yellow);
  }

  /** Serves the run while `work` goes on, and then finishes any call in progress. */
  async serveUntil<T>(work: () => Promise<T>): Promise<T> {
    this.activities.warmUp();
    return (await this.serving).runUntil(work);
  }

  /** Shows the run's progress and asks its questions, until it has answered or ended. */
  async attend({ detail, first, onEndOfInput }: Attending = {}): Promise<Report> {
    const progress = new Progress(detail);
    const questions = new Questions(this.session.client, progress, onEndOfInput);
    this.screen = { progress, questions };
    try {
      const early = await first?.(this.waitOptions);
      if (early && !isOpen(early)) return early;
      if (early) questions.raise(early);
      return await this.session.client.wait(this.id, this.waitOptions);
    } finally {
      questions.withdrawAll();
      progress.end();
      this.screen = undefined;
    }
  }

  /** The same for a job. */
  attendJob(): Promise<JobView> {
    this.jobProgress = new Progress();
    return followJob(this.session, this.id, {
      signal: this.leave.signal,
      asks: true,
      progress: this.jobProgress,
    });
  }

  /** A conversation has its reply before its hooks have run, and no other worker will run them. */
  settle(): Promise<void> {
    return settled(this.session.store, this.id);
  }

  private get waitOptions(): WaitOptions {
    return { signal: this.leave.signal, onWaiting: (report) => this.screen?.questions.raise(report) };
  }

  private step(step: Step, run: string): void {
    if (this.jobProgress) return;
    if (run === this.id) return this.screen?.progress.step(step);
    this.screen?.progress.line(`  ${run.slice(this.id.length + 1)}: ${stepLine(step)}`, colors.dim);
  }
}

const LOOK_EVERY_MS = 100;
/** A hook that keeps failing is tried again when the conversation next has a worker. */
const LONGEST_MS = 10_000;

/** Resolves once a run has closed, or has nothing in flight and has stopped writing. */
export async function settled(store: Store, id: string): Promise<void> {
  const end = store.clock.now() + LONGEST_MS;
  for (let lastLength; store.clock.now() < end; await sleep(store.clock, LOOK_EVERY_MS)) {
    const run = await newest(store, id);
    if (run.status !== 'RUNNING' || (run.length === lastLength && run.beats().length === 0)) return;
    lastLength = run.length;
  }
}
