import { createInterface } from 'node:readline/promises';
import { setTimeout as sleep } from 'node:timers/promises';
import type { AgentClient } from '../src/client';
import type { Report } from '../src/core/report';
import { approvalText } from './render';
import { colors, tell } from './terminal';

export const canAsk = (): boolean => Boolean(process.stdin.isTTY && process.stderr.isTTY);

/** Asks at the terminal about the first pending call. `signal` withdraws the question. */
export async function askApproval(
  client: AgentClient,
  { id, pendingApprovals: [approval] = [] }: Report,
  signal: AbortSignal,
): Promise<void> {
  if (!approval) return;
  // Not as a terminal, so that Ctrl-C stays a signal.
  const lines = createInterface({ input: process.stdin, output: process.stderr, terminal: false });
  try {
    // What was typed before the question was shown is no answer to it.
    await sleep(200, undefined, { signal });
    tell(approvalText(approval), colors.bold);
    let answer = '';
    while (answer === '')
      answer = (await lines.question('Run it? Type y, n, or a reason to deny it: ', { signal })).trim();
    if (/^y(es)?$/i.test(answer)) await client.approve(id, approval.id);
    else await client.deny(id, approval.id, /^no?$/i.test(answer) ? undefined : answer);
  } finally {
    lines.close();
  }
}
