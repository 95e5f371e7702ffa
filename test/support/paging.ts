// A model that knows of paged results only what their notes say.
import { call, resultsIn } from './basics';

export function logOf(length) {
  let log = '';
  for (let line = 0; log.length < length; line++) log += `line ${line} of the log, with nothing to report\n`;
  return log.trim();
}

export const lastResults = (request) =>
  request.messages.some(({ content }) => content[0]?.type === 'tool_result')
    ? resultsIn({ body: request })
    : [];

export function inputIn(result) {
  const json = /call read_result with (\{.*\})\]/.exec(result)?.[1];
  return json && JSON.parse(json);
}

export const pageText = (page) => page.split('\n').slice(2, -1).join('\n');

/** Makes the first call, and then follows each note. `shown` gathers the results. */
export const reading =
  (first, shown) =>
  ({ request }) => {
    const [result] = lastResults(request);
    if (result === undefined) return first;
    shown.push(result);
    return inputIn(result) ? call('read_result', inputIn(result)) : 'Done.';
  };
