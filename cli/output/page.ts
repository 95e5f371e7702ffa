// A run's page as one file, for a reader who may not have loopfuse. The console's own views draw it.
import { loadBundle } from '../../src/console/bundle';
import { embedImages, readRunPage } from '../../src/console/run-page';
import { isOpen } from '../../src/core/run/report';
import { readRun } from '../../src/history/run/runs';
import type { Store } from '../../src/history/store';
import { forkCommand, nextActions } from './render';

/** An id may have been chosen outside loopfuse, and a command on the page is there to be pasted into a shell. */
const shellWord = (word: string) => (/^[\w./:@-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`);

export async function reportPage(store: Store, givenId: string): Promise<string> {
  const page = await readRunPage(store, await readRun(store, givenId, { text: false }));
  await embedImages(store, page);
  const id = shellWord(page.report.id);
  return loadBundle().savedPage(page, {
    next: isOpen(page.report) ? [] : nextActions({ ...page.report, id }),
    fork: (turn) => forkCommand(id, turn),
  });
}
