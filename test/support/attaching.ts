import { buildActivities } from '../../activities';
import { compileAgents } from '../../src/agent/compile-agent';
import { agentQueue } from '../../src/core/ids';
import { inProcessClient } from '../../src/testing/in-process/model-client';
import { filesIn, MB, png } from './files';
import { asksForSummary, serving } from './in-process';

export const DAY = 86_400_000;
export const PHOTO = png({ width: 2280, height: 2280, bytes: 5 * MB });
export const SMALL = png();
export const linked = { type: 'document', source: { type: 'url', url: 'https://example.com/a.pdf' } };

export const sent = ({ body }) => filesIn(body.messages);

/** Plays the replies in order, and gives a summary whenever one is asked for. */
export function inOrder(replies) {
  let next = 0;
  return ({ request }) =>
    asksForSummary(request) ? 'A summary.' : replies[Math.min(next++, replies.length - 1)];
}

/** Takes the API's refusals out of the log, where they would fail the test. */
export const takeRejections = (model) =>
  model.requests.flatMap((request) => {
    const { rejected } = request;
    delete request.rejected;
    return rejected ?? [];
  });

/** Serves an agent with a client of the scripted model that `change` has altered. */
export const withClient = (change, options, work) =>
  serving(options, (rig) => {
    const client = inProcessClient(rig.model, rig.world.clock);
    change(client);
    rig.worker.crash();
    rig.world.addWorker(buildActivities(compileAgents([rig.agent]), { client }), [
      agentQueue(rig.agent.name),
    ]);
    return work(rig);
  });
