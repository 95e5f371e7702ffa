import type { TurnText } from '../../src/history/run-events';
import type { CommonFlags } from '../flags';
import { liveArea } from '../live';
import { stepLine } from '../render';
import { openSession } from '../session';
import { plain, print, printJson, printPart } from '../terminal';

export default async function logs(id: string, flags: CommonFlags & { follow?: boolean }): Promise<void> {
  const { client } = await openSession(flags);
  if (flags.json || !flags.follow) {
    for await (const step of client.steps(id, flags)) {
      if (flags.json) printJson(step);
      else print(stepLine(step));
    }
    return;
  }
  const screen = process.stdout.isTTY ? redrawing() : appending();
  for await (const event of client.watch(id)) {
    if ('text' in event) screen.text(event.text);
    else screen.line(stepLine(event.step));
  }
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
