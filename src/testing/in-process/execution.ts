import { EventEmitter, once } from 'node:events';
import type { Clock } from '../../clock';
import type { Report } from '../../core/run/report';
import type { EndEntry, Entries, Entry, Fact, FollowOptions } from '../../history/journal/entries';
import type { ExecutionStatus } from '../../history/store';

const MAX_PAYLOAD_BYTES = 2 * 1024 * 1024;

/** About what Temporal adds for each, with the workflow task that follows. */
const EVENTS: Record<Entry['kind'], number> = {
  start: 4,
  activity: 1,
  result: 5,
  signal: 4,
  memo: 2,
  end: 1,
};

export interface Launch {
  workflowId: string;
  type: string;
  taskQueue: string;
  input: unknown;
  memo?: Record<string, unknown>;
  parent?: string;
  previousId?: string;
}

/** One workflow execution in memory: its history, and what it has been sent. */
export class MemoryExecution implements Entries {
  status: ExecutionStatus = 'RUNNING';
  cancelled = false;
  memo: Record<string, unknown>;
  report?: Report;
  closeTime?: Date;
  readonly startTime: Date;
  /** The activities in flight, by id. */
  readonly beats = new Map<string, { name: string; details?: () => unknown }>();
  /** Emits `entry`, `signal`, `cancel` and `close`. */
  readonly news = new EventEmitter().setMaxListeners(0);
  readonly size = { events: 0, bytes: 0 };
  private readonly entries: Entry[] = [];
  private readonly handlers = new Map<string, (input: unknown) => void>();
  private otherHandler?: (name: string) => void;
  private unhandled: [name: string, input: unknown][] = [];

  constructor(
    readonly launch: Launch,
    readonly runId: string,
    private readonly clock: Clock,
  ) {
    this.startTime = new Date(clock.now());
    this.memo = { ...launch.memo };
    this.append({
      kind: 'start',
      input: this.store(launch.input),
      previousId: launch.previousId,
      attempt: 1,
    });
  }

  get isOpen(): boolean {
    return this.status === 'RUNNING';
  }

  get length(): number {
    return this.entries.length;
  }

  /** Keeps a value as JSON, as Temporal would, and gives a way to read it back. */
  store(value: unknown): () => Promise<unknown> {
    const json = JSON.stringify(value) as string | undefined;
    const bytes = Buffer.byteLength(json ?? '');
    if (bytes > MAX_PAYLOAD_BYTES) throw new Error(`A payload of ${bytes} bytes is over Temporal's limit.`);
    this.size.bytes += bytes;
    return () => Promise.resolve(json && (JSON.parse(json) as unknown));
  }

  append(fact: Fact): void {
    const entry = { ...fact, at: this.length + 1, time: this.clock.now() };
    this.entries.push(entry);
    this.size.events += EVENTS[entry.kind];
    this.news.emit('entry', entry);
  }

  async *forwards({ follow, signal }: FollowOptions = {}): AsyncGenerator<Entry> {
    for (let at = 0; at < this.entries.length || (follow && this.isOpen);) {
      if (at < this.entries.length) yield this.entries[at++]!;
      else await once(this.news, 'entry', { signal });
    }
  }

  // eslint-disable-next-line @typescript-eslint/require-await
  async *backwards(): AsyncGenerator<Entry> {
    for (let at = this.entries.length - 1; at >= 0; at--) yield this.entries[at]!;
  }

  receive(name: string, input: unknown): void {
    this.append({ kind: 'signal', name, input: this.store(input) });
    this.unhandled.push([name, asReceived(input)]);
    this.handleSignals();
  }

  onSignal(name: string, handler: (input: unknown) => void): void {
    this.handlers.set(name, handler);
    this.handleSignals();
  }

  onOtherSignal(handler: (name: string) => void): void {
    this.otherHandler = handler;
    this.handleSignals();
  }

  cancel(): void {
    if (!this.isOpen || this.cancelled) return;
    this.cancelled = true;
    this.news.emit('cancel');
  }

  close(status: ExecutionStatus, end: Omit<EndEntry, 'kind'> = {}): void {
    this.status = status;
    this.closeTime = new Date(this.clock.now());
    this.append({ kind: 'end', ...end });
    this.news.emit('close');
  }

  /** Listens until the returned function is called. */
  on(event: 'signal' | 'cancel' | 'close', listener: () => void): () => void {
    this.news.on(event, listener);
    return () => this.news.off(event, listener);
  }

  private handleSignals(): void {
    const ready = this.unhandled.filter(([name]) => this.handlers.has(name) || this.otherHandler);
    this.unhandled = this.unhandled.filter((signal) => !ready.includes(signal));
    for (const [name, input] of ready) {
      const handler = this.handlers.get(name);
      if (handler) handler(input);
      else this.otherHandler?.(name);
    }
    if (ready.length > 0) this.news.emit('signal');
  }
}

/** A value after it has travelled as JSON. */
export const asReceived = <T>(value: T): T =>
  value === undefined ? value : (JSON.parse(JSON.stringify(value)) as T);
