import { isRecord } from '../../src/core/json';
import { editNote, notReached, refusal } from '../../src/core/tools/results';
import { quoting } from '../../src/core/transcript/authors';
import type { Run } from '../run';
import { check, inspect } from '../tools/check';
import type { TurnCall } from '../tools/turn-call';
import { askPerson } from './ask-person';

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
    if (decided?.verdict === 'deny') turnCall.blocked = refusal(says, 'denied', says.denied(decided.reason));
    else if (!decided && !withdrawn)
      turnCall.blocked =
        (run.family.braked ?? run.state.stop)
          ? notReached(says)
          : refusal(says, 'expired', says.expired(waitMs));
  }
  return !withdrawn;
}

/** New arguments pass every check that the model's did, and then take their place. */
async function edit(run: Run, turnCall: TurnCall, input: unknown): Promise<string | undefined> {
  const edited: TurnCall = {
    ...check(run.state, { ...turnCall.call, input }, run.runtime.now()),
    isEdit: true,
  };
  await inspect(run, edited);
  if (edited.blocked) return edited.blocked.text;
  const [dropped] = run.isCurrent ? keysDropped(input, edited.shown, turnCall.call.input) : [];
  if (dropped) return `The tool has no argument "${dropped}".`;
  const { call, approved, fingerprints } = edited;
  // The model's own call counts as made too, or it could ask for the whole amount after part was paid.
  Object.assign(turnCall, { call, approved, fingerprints: [...fingerprints, ...turnCall.fingerprints] });
  turnCall.notes.push(editNote(run.book, input, quoting(run.state.rules)));
  return undefined;
}

/** A schema may drop a misspelt key in silence, and the call would run without the change that was meant. */
function keysDropped(edit: unknown, parsed: unknown, original: unknown): string[] {
  if (typeof edit !== 'object' || edit === null || typeof parsed !== 'object' || parsed === null) return [];
  const at = (value: unknown, key: string) => (value as Record<string, unknown> | undefined)?.[key];
  return Object.entries(edit).flatMap(([key, value]) => {
    const isKnown = !isRecord(edit) || at(parsed, key) !== undefined || at(original, key) !== undefined;
    return isKnown ? keysDropped(value, at(parsed, key), at(original, key)) : key;
  });
}
