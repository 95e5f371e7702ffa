// What a model's reply holds beside its text and its calls: the thinking before them, and the sources behind them.
import { z } from 'zod';
import { hash } from '../core/ids';
import type { LiveText } from '../core/run/protocol';
import type { Block } from '../core/transcript/messages';
import type { Look } from '../history/follow/follow';
import { kindOf } from '../history/journal/events';
import type { Source } from './chunks';

export const thinkingIn = (content: Block[]): string =>
  content.map((block) => (block.type === 'thinking' ? block.thinking : '')).join('');

/** That of the model call in flight. `at` is how far the journal has been read, which may be past its end. */
export async function thinkingSoFar({ description }: Look, at: number): Promise<string> {
  if (description?.status !== 'RUNNING' || at > description.length) return '';
  const beat = description.beats().find(({ name }) => kindOf(name) === 'modelCall');
  return ((await beat?.details()) as LiveText | undefined)?.thinking ?? '';
}

const words = z.string().optional().catch(undefined);

/** What citations and the results of a search have in common. */
const mention = z.object({
  url: words,
  source: words,
  title: words,
  document_title: words,
  document_index: z.number().optional().catch(undefined),
  type: words,
});

/** What the text cites, and the pages that the provider's own tools found. */
export function sourcesIn(content: Block[]): Source[] {
  const mentions = content.flatMap((block): unknown => {
    if (block.type === 'text') return block.citations ?? [];
    return block.type === 'web_search_tool_result' || block.type === 'web_fetch_tool_result'
      ? block.content
      : [];
  });
  return mentions.flatMap((each) => {
    const { data } = mention.safeParse(each);
    return (data && sourceOf(data)) ?? [];
  });
}

function sourceOf(said: z.infer<typeof mention>): Source | undefined {
  const { url = said.source, title = said.document_title, document_index: at } = said;
  // A page makes a link of this, and `javascript:` would run there.
  if (url && /^https?:\/\//i.test(url)) return { type: 'source-url', sourceId: hash(url, 16), url, title };
  if (url === undefined && at === undefined) return undefined;
  return {
    type: 'source-document',
    sourceId: hash(`${url ?? at} ${title}`, 16),
    mediaType: said.type === 'page_location' ? 'application/pdf' : 'text/plain',
    title: title ?? url ?? `Document ${at! + 1}`,
  };
}
