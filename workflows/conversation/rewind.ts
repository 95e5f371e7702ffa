import type { Held } from '../../src/core/conversation/messages';
import { rewound } from '../../src/core/conversation/replace';
import { destinationOf } from '../../src/core/model/routes';
import type { Ending } from '../../src/core/run/report';
import { progressOf, routeOf } from '../../src/core/run/state';
import { contextCopied } from '../../src/core/run/transitions';
import { copyContext } from '../begin';
import type { Run } from '../run';
import { readMessages } from './messages';

/** Takes the context back to before the message that the one in hand replaces. */
export async function rewind(run: Run, message: Held): Promise<Ending | undefined> {
  const { context: frozen, pending } = run.state;
  const route = routeOf(run.state);
  const { bounds } = route;
  const request = {
    to: message.replaces!,
    progress: progressOf(run.state),
    pending,
    ...destinationOf(route),
  };
  const past = await run.runtime.runFree('rewind', request, 'go back to the replaced message');
  // As for a fork, the earlier context goes on under the prompt that the run has now.
  const copied =
    past.copy && (await copyContext(run, past.context, { frozen, size: past.size, bounds, ...past.copy }));
  if (copied && 'ending' in copied) return copied.ending;
  const { context, size } = copied ?? past;
  run.apply(contextCopied, context, size);
  run.apply(rewound, message, past);
  run.note({ code: 'message-replaced', messageId: request.to, isUncut: past.isUncut });
  // It may be the first message, which a summary keeps as the task. No note may get in before it.
  if (past.pending.length === 0 && past.size.tokens === 0) readMessages(run);
  return undefined;
}
