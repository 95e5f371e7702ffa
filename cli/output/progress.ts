import logUpdate from 'log-update';
import { spendText } from '../../src/core/run/display';
import type { LiveText } from '../../src/core/run/protocol';
import type { Step } from '../../src/core/run/report';
import { oneLine } from '../../src/core/text';
import { stepLine } from './render';
import { colors, plain, tell } from './terminal';

const STARTING = 'starting';
const FRAMES = '⠋⠙⠹⠸⠼⠴⠦⠧⠇⠏';

/** A conversation is `brief`: it leaves out the steps that only say that all is well with the model and the run. */
export type Detail = 'full' | 'brief';

/** A run's progress on stderr: a line for each step and, in a terminal, the text as it streams. */
export class Progress {
  private readonly area = process.stderr.isTTY ? liveArea(process.stderr) : undefined;
  private readonly timer = this.area && setInterval(() => this.redraw(), 100).unref();
  /** By turn, because a step can be logged after the next turn has begun to stream. */
  private readonly streamed = new Map<number, string>();
  private status = STARTING;
  private frame = 0;
  private holds = 0;

  constructor(private readonly detail: Detail = 'full') {}

  text({ turn, offset, text }: LiveText): void {
    if (this.status === STARTING) this.status = `turn ${turn}`;
    this.streamed.set(turn, ((offset === 0 ? '' : (this.streamed.get(turn) ?? '')) + text).slice(-4000));
  }

  step(step: Step): void {
    const { kind, decision, message, loop_iteration: turn } = step;
    const calling = step.fact.code === 'calls';
    // What was said on the way stays on the screen. The answer is printed at the end.
    const said = this.streamed.get(turn);
    const isBrief = this.detail === 'brief';
    if (calling && said && isBrief) this.line(said);
    else if (calling && said) this.line(`${`turn ${turn}`.padEnd(8)} "${oneLine(said, 200)}"`, colors.dim);
    this.streamed.delete(turn);
    if (decision !== 'continue' && decision !== 'stop') this.line(stepLine(step), colors.yellow);
    else if (decision === 'continue' && !isBrief) this.line(stepLine(step));
    else if (kind === 'tool' && isBrief) this.line(`  ${step.last_tool}: ${message}`, colors.dim);
    const doing = calling
      ? `turn ${turn}: ${message}`
      : decision === 'retry'
        ? `turn ${turn}: retrying`
        : `turn ${turn + 1}`;
    this.status = `${doing} · ${spendText(step.spend)}`;
  }

  setStatus(status: string): void {
    this.status = status;
  }

  line(text: string, color?: (text: string) => string): void {
    this.area?.clear();
    tell(text, color);
  }

  end(): void {
    clearInterval(this.timer);
    this.area?.clear();
  }

  /** Keeps the screen still while `work` talks to the user. */
  async hold(work: () => Promise<void>): Promise<void> {
    this.area?.clear();
    this.holds += 1;
    await work().finally(() => (this.holds -= 1));
  }

  private redraw(): void {
    if (this.holds > 0) return;
    const spinner = FRAMES[this.frame++ % FRAMES.length];
    this.area?.show([...this.streamed.values()].join('\n'), colors.cyan(`${spinner} ${plain(this.status)}`));
  }
}

const LINES = 8;

/** The bottom of a terminal, redrawn in place: the end of some streaming text, and a status line. */
export function liveArea(stream: NodeJS.WriteStream) {
  const draw = logUpdate.create(stream, { showCursor: true });
  return {
    clear: () => draw.clear(),
    show(text: string, status: string) {
      const tail = plain(text.slice((-LINES * (stream.columns || 80)) / 2));
      draw([...tail.split('\n').filter(Boolean).slice(-LINES), status].join('\n'));
    },
  };
}
