import { gunzipSync, gzipSync } from 'node:zlib';
import type { StoredPrompt } from '../../core/run/protocol';
import { sizeOf } from '../../core/text';
import { extend, type Context, type ContextRef, type Prompt } from '../../core/transcript/context';
import { underPrompt } from '../../core/transcript/prefix';
import { isDeferred } from '../../core/transcript/tool-references';
import { changeIn, isActivity, replyOf, type Activity } from '../journal/events';
import { Journal } from '../journal/journal';
import type { Store } from '../store';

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
  const { prefix, from } = (await changeIn(activity)) ?? {};
  if (prefix)
    return {
      parent: from?.activityId,
      apply: (context) => underPrompt(context, unpackPrompt(prefix.prompt), prefix),
    };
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

// The schemas of many deferred tools would not fit in a payload, or would fill the store. They compress well.

/** Smaller lists stay readable in Temporal's UI. */
const LEAST_PACKED_BYTES = 128 * 1024;

export function packPrompt(prompt: Prompt): StoredPrompt {
  const { tools, ...rest } = prompt;
  if (!tools?.some(isDeferred) || sizeOf(tools) < LEAST_PACKED_BYTES) return prompt;
  return { ...rest, packedTools: gzipSync(JSON.stringify(tools)).toString('base64') };
}

export function unpackPrompt({ packedTools, ...prompt }: StoredPrompt): Prompt {
  if (packedTools === undefined) return prompt;
  const json = gunzipSync(Buffer.from(packedTools, 'base64')).toString();
  return { ...prompt, tools: JSON.parse(json) as Prompt['tools'] };
}
