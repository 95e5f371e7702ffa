import { extend, type Context, type ContextRef } from '../../core/transcript/context';
import { isActivity, replyOf, type Activity } from '../journal/events';
import { Journal } from '../journal/journal';
import type { Store } from '../store';
import { unpackPrompt } from './packed-prompt';

/** How one activity made a context out of its parent's. A root has no parent. */
interface Link {
  parent?: string;
  apply(context: Context): Context;
}

/** Rebuilds a context from the history, reading back only as far as one that is `known` by activity id. */
export async function readContext(
  store: Store,
  ref: ContextRef,
  known = new Map<string, Context>(),
): Promise<Context> {
  const links: Link[] = [];
  let wanted = ref.activityId;
  for await (const activity of new Journal(store, ref).backwards()) {
    const link = isActivity(activity) && activity.activityId === wanted ? await linkOf(activity) : undefined;
    if (!link) continue;
    links.push(link);
    const base = link.parent === undefined ? { prompt: {}, messages: [] } : known.get(link.parent);
    if (base) return links.reduceRight((context, next) => next.apply(context), base);
    wanted = link.parent!;
  }
  throw new Error(`The history of ${ref.workflowId} lacks the context of activity ${wanted}.`);
}

async function linkOf(activity: Activity): Promise<Link | undefined> {
  if (activity.kind === 'agentFrozen') {
    const frozen = await activity.output();
    if (frozen && 'prompt' in frozen)
      return { apply: () => ({ prompt: unpackPrompt(frozen.prompt), messages: [] }) };
  }
  if (activity.kind === 'contextCopied') {
    const [{ onto }, page] = await Promise.all([activity.input(), activity.output()]);
    if (!page || 'ending' in page) return undefined;
    return {
      parent: onto?.activityId,
      apply: ({ prompt, messages }) => ({
        prompt: page.prompt ? unpackPrompt(page.prompt) : prompt,
        messages: [...messages, ...page.messages],
      }),
    };
  }
  if (activity.kind === 'modelCall') {
    const [{ checkpoint, messages, aside }, reply] = await Promise.all([activity.input(), replyOf(activity)]);
    if (!reply) return undefined;
    return {
      parent: checkpoint.context.activityId,
      apply: (context) => extend(context, messages, reply.content, aside),
    };
  }
  return undefined;
}
