import { editNote, refusal } from '../../src/core/tools/results';
import type { Run } from '../run';
import { askPerson } from './ask-person';
import { check } from './check';
import { inspect } from './inspect';
import type { TurnCall } from './turn-call';

/** Asks about all of the turn's calls that need it. Only an approval lets one run. False if they were withdrawn. */
export async function approve(run: Run, turn: TurnCall[]): Promise<boolean> {
  const { approvalMs: waitMs } = run.state.rules.timeouts;
  const { says } = run.book;
  const asked = turn.filter(({ awaitsApproval }) => awaitsApproval);
  const { decisions, withdrawn } = await askPerson(
    run,
    turn,
    'approval',
    asked.map((turnCall) => ({ turnCall, input: turnCall.shown, waitMs })),
    (turnCall, input) => edit(run, turnCall, input),
  );
  for (const [at, turnCall] of asked.entries()) {
    const decided = decisions[at];
    turnCall.awaitsApproval = false;
    if (decided?.verdict === 'deny') turnCall.blocked = refusal(says, says.denied(decided.reason));
    else if (!decided && !withdrawn) turnCall.blocked = refusal(says, says.expired(waitMs));
  }
  return !withdrawn;
}

/** New arguments pass every check that the model's did, and then take their place. */
async function edit(run: Run, turnCall: TurnCall, input: unknown): Promise<string | undefined> {
  const edited = check(run.state, { ...turnCall.call, input }, run.runtime.now());
  await inspect(run, edited);
  if (edited.blocked) return edited.blocked.text;
  const { call, approved, fingerprints } = edited;
  // The model's own call counts as made too, or it could ask for the whole amount after part was paid.
  Object.assign(turnCall, { call, approved, fingerprints: [...fingerprints, ...turnCall.fingerprints] });
  turnCall.notes.push(editNote(run.book, input));
  return undefined;
}
