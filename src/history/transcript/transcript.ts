import { extend, type Context, type ContextRef } from '../../core/transcript/context';
import { Journal, type Recorded } from '../journal/journal';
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
  for await (const activity of new Journal(store, ref).activitiesBackwards()) {
    const link = activity.activityId === wanted ? await linkOf(activity) : undefined;
    if (!link) continue;
    links.push(link);
    const base = link.parent === undefined ? { prompt: {}, messages: [] } : known.get(link.parent);
    if (base) return links.reduceRight((context, next) => next.apply(context), base);
    wanted = link.parent!;
  }
  throw new Error(`The history of ${ref.workflowId} lacks the context of activity ${wanted}.`);
}

async function linkOf(activity: Recorded): Promise<Link | undefined> {
  if (activity.name === 'freezeAgent') {
    const frozen = await activity.output();
    if (frozen && 'prompt' in frozen)
      return { apply: () => ({ prompt: unpackPrompt(frozen.prompt), messages: [] }) };
  }
  if (activity.name === 'copyContext') {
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
  if (activity.name === 'callModel') {
    const [{ checkpoint, messages, aside }, outcome] = await Promise.all([
      activity.input(),
      activity.output(),
    ]);
    if (!outcome || !('reply' in outcome)) return undefined;
    return {
      parent: checkpoint.context.activityId,
      apply: (context) => extend(context, messages, outcome.reply.content, aside),
    };
  }
  return undefined;
}
