import type { WaitingCall } from '../../src/client/inbox';
import type { Labels } from '../../src/core/run/labels';
import { formatDuration, plural, unhidden } from '../../src/core/text';
import type { CommonFlags } from '../input/flags';
import { decisionLines } from '../output/render';
import { print, printJson, tell } from '../output/terminal';
import { openSession } from '../session';

export default async function inbox(flags: CommonFlags & { label?: Labels }): Promise<void> {
  const { client } = await openSession(flags);
  let unreadable = 0;
  const calls = await client.inbox({ labels: flags.label, onUnreadable: () => (unreadable += 1) });
  if (unreadable > 0)
    tell(
      `Left out ${plural(unreadable, 'run')} that cannot be decoded: pass their payload codec with --data-converter FILE.`,
    );
  if (flags.json) return printJson(calls);
  if (calls.length === 0) return tell('Nothing waits for a person.');
  print(calls.map(entry).join('\n\n'));
}

function entry({ id, call, wanted, agent, askedAt, labels, ...rest }: WaitingCall): string {
  const waited = formatDuration(Math.max(0, Date.now() - Date.parse(askedAt)));
  const tags = Object.entries(labels).map(([name, value]) => `${name}=${value}`);
  const heading = `${id} (${[agent, ...tags].join(', ')}) has waited ${waited} for ${wanted === 'answer' ? 'an answer' : 'approval'}`;
  return [unhidden(heading), ...decisionLines(id, wanted, { id: call, ...rest })].join('\n');
}
