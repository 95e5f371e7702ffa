// How a command ends when its output could not be written whole.
import { messageOf } from '../../src/core/errors';
import { outputLost } from './stdout';
import { EXIT, tell, typable } from './terminal';

/** These change nothing, so they can end at any moment and be repeated. */
const READERS = ['list', 'logs', 'show', 'export', 'audit', 'wait'];

let isReader = true;
let remedy = 'Repeat the command to get it again.';

/** A command that does work goes on with it when its output is lost. One that only reads ends at once. */
export function watchOutput(command: string): void {
  isReader = READERS.includes(command);
  if (isReader) outputLost.addEventListener('abort', () => process.exit(codeAfterLoss()));
}

/** For a command that must not simply be repeated: says how else to get what it prints. */
export function setRemedy(sentence: string): void {
  remedy = sentence;
}

/** Says what happened, except to someone who stopped reading on purpose, as with `list | head`. */
export function codeAfterLoss(): number {
  const error = outputLost.reason as NodeJS.ErrnoException;
  const isClosed = error.code === 'EPIPE';
  if (isClosed && isReader) return EXIT.SIGPIPE;
  process.exitCode = EXIT.failed;
  const cause = isClosed ? 'its pipe was closed' : messageOf(error);
  tell(`The output is incomplete, since stdout cannot be written (${cause}).\n${typable(remedy)}`);
  return EXIT.failed;
}
