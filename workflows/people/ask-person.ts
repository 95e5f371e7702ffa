// Waits for a person to approve calls or to answer them.
import { pendingOf, waitingFor, type Decided, type Wanted } from '../../src/core/people/decisions';
import { CANCELLED, RUNNING } from '../../src/core/run/report';
import type { SideEffect } from '../../src/core/tools/effects';
import { hasWaitingMessage } from '../conversation/messages';
import { repay } from '../pool/borrow';
import type { Run } from '../run';
import type { TurnCall } from '../tools/turn-call';
import { waitFor, type Wait } from '../wait-for';

export interface Question {
  turnCall: TurnCall;
  /** What the person is shown. */
  input: unknown;
  waitMs: number;
  /** Asking may itself be a side effect. */
  sideEffect?: SideEffect;
}

/** Checks the arguments that a person has given a call, and says what is wrong with them. */
type CheckEdit = (turnCall: TurnCall, input: unknown) => Promise<string | undefined>;

export interface Answers {
  /** In the order of the questions. */
  decisions: (Decided | undefined)[];
  /** A new message came first, so the turn must run nothing more. */
  withdrawn: boolean;
  /** False if that was before anybody could see the calls. */
  wereShown: boolean;
}

/** Asks about several calls at once, so that a person sees them together. */
export async function askPerson(
  run: Run,
  turn: TurnCall[],
  wanted: Wanted,
  questions: Question[],
  checkEdit?: CheckEdit,
): Promise<Answers> {
  const { requests, runtime } = run;
  const asked = questions.map((question) => ({
    ...question,
    id: `call-${run.state.turns}-${turn.indexOf(question.turnCall) + 1}`,
  }));
  await repay(run);
  const now = runtime.now();
  requests.ask(
    wanted,
    asked.map(({ id, turnCall, input, waitMs }) => ({
      id,
      tool: turnCall.call.name,
      input,
      expiresAt: new Date(now + waitMs).toISOString(),
    })),
  );

  async function checkEdits() {
    for (let next; (next = requests.nextEdit);) {
      const [call, decided] = next;
      const refused = await checkEdit?.(asked.find(({ id }) => id === call)!.turnCall, decided.edit?.input);
      requests.settleEdit(call, decided, refused === undefined);
      run.acknowledge({ of: decided.nonce ?? call, refused });
      if (refused) run.ignore({ code: 'ignored-edit', call, text: refused });
      else run.noteDecision(call, decided);
    }
  }

  const sideEffects = asked.flatMap(({ sideEffect }) => sideEffect ?? []);
  const facts = {
    callIds: Object.fromEntries(asked.map(({ id, turnCall }) => [id, turnCall.call.id])),
    messages: run.state.conversation?.answering.map(({ messageId }) => messageId),
    sideEffects: sideEffects.length > 0 ? sideEffects : undefined,
  };
  const wereShown = !hasWaitingMessage(run);
  for (const { id, turnCall } of asked) turnCall.askedAs = id;
  if (wereShown) await waitForDecisions(run, facts, checkEdits);
  else requests.withdraw();
  const decided = requests.close();
  run.family.tellParent({});
  return { decisions: asked.map(({ id }) => decided.get(id)), withdrawn: requests.withdrawn, wereShown };
}

async function waitForDecisions(run: Run, facts: Wait['facts'], checkEdits: () => Promise<void>) {
  const { requests, runtime } = run;
  if (run.interruption) return run.show(RUNNING);
  let shown = requests.pending;
  const leftMs = () => Math.max(0, ...shown.map(({ expiresAt }) => Date.parse(expiresAt) - runtime.now()));
  const pending = () => pendingOf(requests.wanted, shown);
  try {
    await waitFor(run, {
      standing: waitingFor(pending()),
      facts,
      isOver: () => requests.pending !== shown || (run.family.braked ?? run.state.stop) !== undefined,
      stretchMs: () => Math.max(1, leftMs()),
      async goOn() {
        if (requests.nextEdit) await checkEdits();
        shown = requests.pending;
        if (leftMs() <= 0 || run.interruption) return false;
        // A reader finds the decisions in the history, so the arguments need not be written there again.
        if (run.book.tools.recordsEachDecision) await run.record(waitingFor(pending()), facts);
        else run.show(waitingFor(pending()));
        run.family.tellParent(pending());
        return true;
      },
    });
  } catch (error) {
    // The turn still needs its results, so a cancel does not leave it here.
    if (runtime.endingIn(error) !== CANCELLED) throw error;
    run.countWork(0);
    run.show(RUNNING);
  }
}
