import { readOwn } from '../../src/client/send';
import { checkSubmission, newId } from '../../src/client/start';
import { UsageError } from '../../src/core/errors';
import { privateQueue } from '../../src/core/ids';
import { findNewest } from '../../src/history/journal/executions';
import { Conversation } from '../conversation/chat';
import { pipedMessages, typedMessages } from '../conversation/lines';
import { Attachments } from '../input/attach';
import { limitsOf, type RunFlags } from '../input/flags';
import { agentsFor, pickAgent } from '../input/load';
import { checkVars } from '../input/vars';
import { colors, EXIT, isInteractive, tell, typable } from '../output/terminal';
import { LocalWorker } from '../run/local-worker';
import { announce } from '../session';

export default async function chat(flags: RunFlags): Promise<number> {
  const attachments = new Attachments(flags.attach);
  const file = await agentsFor(flags);
  const agent = pickAgent(file, flags.name);
  const id = flags.id ?? newId(agent.name);
  const { vars, pool } = flags;
  const input = { agent: agent.name, task: 'a message', limits: limitsOf(flags), vars, pool };
  checkSubmission(id, input);

  const local = await LocalWorker.start(id, file, flags);
  const { client, store } = local.session;
  const earlier = (await findNewest(store, id)) && (await readOwn(store, id, input));
  if (vars || !earlier) await checkVars(agent, vars);
  const conversation = new Conversation(id, agent.name, local, flags, attachments);
  conversation.hasBegun = Boolean(earlier);
  await announce(local.session, id, earlier ? 'Back in' : 'Chatting in', { exists: Boolean(earlier) });
  if (earlier && earlier.description.taskQueue !== privateQueue(id))
    tell('Its own workers answer this conversation, so each reply is shown once it is whole.', colors.dim);

  const { signal } = local.leave;
  leaveOnSignals(local, conversation);
  try {
    await local.serveUntil(async () => {
      if (isInteractive()) {
        tell(
          '/attach FILE adds an image, a PDF or a text file to your next message. Ctrl-C stops a reply. Ctrl-D leaves.\n',
          colors.dim,
        );
        if (earlier) await conversation.catchUp(await client.show(id)).catch(tellMistake);
        await talk(conversation, signal);
      } else {
        await readPipe(conversation, signal);
      }
      if (conversation.hasBegun) await local.settle();
    });
  } catch (error) {
    if (!signal.aborted) throw error;
  } finally {
    conversation.sayGoodbye();
  }
  return typeof signal.reason === 'number' ? signal.reason : conversation.exitCode;
}

async function talk(conversation: Conversation, signal: AbortSignal): Promise<void> {
  for await (const typed of typedMessages(signal)) {
    const line = typed.trim();
    if (/^\/(exit|quit)$/.test(line)) return;
    if (line) await conversation.take(line).catch(tellMistake);
  }
}

async function readPipe(conversation: Conversation, signal: AbortSignal): Promise<void> {
  for await (const line of pipedMessages(signal)) {
    if (line.trim()) await conversation.take(line.trim());
    // The next line would open it again.
    if (conversation.isCancelled) return tell('Any later lines were not sent.', colors.yellow);
  }
}

/** At a terminal, a mistake is no reason to end the conversation. */
function tellMistake(error: unknown): void {
  if (!(error instanceof UsageError)) throw error;
  tell(typable(error.cliMessage ?? error.message), colors.yellow);
}

/** At a terminal, Ctrl-C stops a reply. Otherwise a signal leaves, and the reply goes on when the person comes back. */
function leaveOnSignals(local: LocalWorker, conversation: Conversation): void {
  process.once('SIGTERM', () => local.leave.abort(EXIT.SIGTERM));
  process.on('SIGINT', function onCtrlC() {
    if (isInteractive() && conversation.stop()) return;
    process.off('SIGINT', onCtrlC);
    local.warn('\nLeaving once any call in progress has finished. Press Ctrl-C again to leave now.');
    local.leave.abort(EXIT.SIGINT);
    process.once('SIGINT', () => {
      conversation.sayGoodbye();
      process.exit(EXIT.SIGINT);
    });
  });
}
