import { isRecord } from '../../src/core/json';

export interface ToolList {
  entries: unknown[];
  /** Why there may be more tools than these. */
  cutShort?: string;
}

const MOST_PAGES = 50;

export async function allPages(
  read: (cursor?: unknown) => Promise<Record<string, unknown>>,
): Promise<ToolList> {
  const byName = new Map<unknown, unknown>();
  const listed = (cutShort?: string) => ({ entries: [...byName.values()], cutShort });
  const asked = new Set<unknown>();
  let cursor: unknown;
  for (let page = 0; page < MOST_PAGES; page++) {
    const before = byName.size;
    const { tools, nextCursor } = await read(cursor);
    for (const entry of [tools ?? []].flat()) {
      const key = (isRecord(entry) && entry.name) || JSON.stringify(entry);
      if (!byName.has(key)) byName.set(key, entry);
    }
    if (nextCursor === undefined || nextCursor === null) return listed();
    // An empty cursor is a valid one, but some servers mean the end by it, and then start again.
    const nothingNew = byName.size === before;
    if (nothingNew && cursor === '' && asked.has(nextCursor)) return listed();
    if (nothingNew && asked.has(nextCursor)) return listed('its pages go round in a circle');
    asked.add((cursor = nextCursor));
  }
  return listed(`only the first ${MOST_PAGES} pages are read`);
}
