import logUpdate from 'log-update';
import { plain } from './terminal';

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
