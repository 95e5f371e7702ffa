import { text } from 'node:stream/consumers';
import { UsageError } from '../../src/core/errors';
import { MAX_TASK_BYTES } from '../../src/core/run/limits';

/** The task as given, or stdin for `-`. */
export async function readTask(given: string): Promise<string> {
  if (given !== '-') return given;
  const task = await text(upToLimit(process.stdin));
  if (task.includes('\0')) throw new UsageError('The task on stdin is not UTF-8 text: save it as UTF-8.');
  return task.replaceAll('\r\n', '\n').trimEnd();
}

/** Stops reading once the task is certain to be refused for its size. */
async function* upToLimit(chunks: AsyncIterable<Buffer>) {
  let bytes = 0;
  for await (const chunk of chunks) {
    yield chunk;
    bytes += chunk.length;
    if (bytes > 2 * MAX_TASK_BYTES) return;
  }
}
