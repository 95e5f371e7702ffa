// A run that compacts, rolls over and stops on its turns, and that answers after a resume.
import { tool } from './agents';

export const LONG_RUN = { context: { compactAtTokens: 2500, rolloverEvents: 50 }, limits: { turns: 8 } };

export const look = () => tool(({ n }) => `page ${n} `.repeat(250));

export const isSummary = ({ body }) => /^\[loopfuse\].*summar(y|ise)\b/is.test(body.messages.at(-1).content);

export function longScript({ request, call }) {
  if (isSummary({ body: request })) return 'I have looked.';
  return call > 13 ? 'Done.' : { thinking: `Page ${call}.`, calls: [{ name: 'look', input: { n: call } }] };
}

export const sentOf = ({ model, system, tools, messages, max_tokens }) => ({
  model,
  system,
  tools,
  messages,
  max_tokens,
});
