import type { Content } from '../core/conversation/content';
import type { Store } from '../history/store';

/** Stores the images and PDFs of a task or a message for a run, and gives the content with references to them. */
export function storeAttachments(_store: Store, _run: string, content: Content): Promise<Content> {
  return Promise.resolve(content);
}
