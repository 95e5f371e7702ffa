import { runDetails } from '../../src/history/follow/live';
import type { TurnText } from '../../src/history/follow/news';
import { findJob } from '../../src/history/job/jobs';
import type { CommonFlags } from '../input/flags';
import { logJob } from '../job/show';
import { callLines, CallLog } from '../output/call-log';
import { liveArea } from '../output/progress';
import { stepLine } from '../output/render';
import { plain, print, printJson, printPart } from '../output/terminal';
import { openSession } from '../session';

interface Flags extends CommonFlags {
  follow?: boolean;
  verbose?: boolean;
}

export default async function logs(id: string, flags: Flags): Promise<void> {
  const { client, store } = await openSession(flags);
  const job = await findJob(store, id);
  if (job) return logJob(store, job, flags);
  if (!flags.verbose && (flags.json || !flags.follow)) {
    for await (const step of client.steps(id, { follow: flags.follow })) {
      if (flags.json) printJson(step);
      else print(stepLine(step));
    }
    return;
  }
  const screen = process.stdout.isTTY ? redrawing() : appending();
  const calls = new CallLog();
  for await (const event of flags.verbose ? runDetails(store, id, flags.follow) : client.watch(id)) {
    const call = calls.hear(event);
    if (flags.json) {
      if (call || 'step' in event) printJson('step' in event ? event.step : { kind: 'call', ...call });
    } else if (call) screen.line(callLines(call));
    else if ('text' in event) screen.text(event.text);
    else if ('step' in event) screen.line(stepLine(event.step));
  }
  for (const call of calls.unanswered())
    if (flags.json) printJson({ kind: 'call', ...call });
    else screen.line(callLines(call));
}

/** In a terminal, unfinished text is drawn in place, so a retried attempt replaces it. */
function redrawing() {
  const area = liveArea(process.stdout);
  const line = (text: string) => {
    area.clear();
    if (text) print(text);
  };
  return {
    line,
    text: ({ text, done, turn }: TurnText) => (done ? line(text) : area.show(text, `turn ${turn}…`)),
  };
}

/** In a pipe nothing can be taken back, so text that came to nothing is marked. */
function appending() {
  let open: { attempt: string; shown: string } | undefined;
  const discard = () => {
    if (open) print('\n[that text is replaced]');
    open = undefined;
  };
  return {
    line: (text: string) => (discard(), print(text)),
    text({ attempt, text, done }: TurnText) {
      const whole = plain(text);
      if (open?.attempt !== attempt || !whole.startsWith(open.shown)) discard();
      printPart(whole.slice(open?.shown.length ?? 0) + (done && whole ? '\n' : ''));
      open = done ? undefined : { attempt, shown: whole };
    },
  };
}
