import { textOf } from '../../src/core/transcript/messages';

const isPersons = ({ role, content }) =>
  role === 'user' && textOf(content) !== '' && !textOf(content).startsWith('[loopfuse]');

/** What people have said in a request, in order. */
export const saidIn = ({ messages }) => messages.filter(isPersons).map(({ content }) => textOf(content));

/** Whether a request ends with a tool's result, and no message after it. */
export const hasResult = ({ messages }) => messages.at(-1).content[0]?.type === 'tool_result';

/** A script that answers the last message with its own words. */
export const echo = ({ request }) => `Re: ${saidIn(request).at(-1)}`;

/** A script that makes a call for each message that begins with the name of a tool, and echoes otherwise. */
export const obeying =
  (input = {}) =>
  (cue) => {
    const [, name] = /^use (\w+)/.exec(saidIn(cue.request).at(-1)) ?? [];
    return name && !hasResult(cue.request) ? { calls: [{ name, input }] } : echo(cue);
  };
