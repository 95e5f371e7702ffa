// The thresholds, masks and sentences that decide a run's course. A sentence counts, since its length is part
// of the next reservation. A run is frozen with a version, and keeps that version's rulebook for life.
import { someOf } from '../text';
import { FINISHING } from './finishing';
import { GUARD_3, SAME_FAILURE } from './guard-3';
import { PEOPLE } from './people';
import { VERSION_1 } from './version-1';
import { ATTACHMENTS_2, GUARD_2, PAGING_2, type GuardAdded } from './version-2';
import { ADDED_3 } from './version-3';

/** What later versions added. A run of an earlier version lacks it, so it is off for that run. */
interface Added extends Partial<typeof ADDED_3> {
  guard: typeof VERSION_1.guard & GuardAdded & Partial<typeof GUARD_3>;
  says: typeof VERSION_1.says & { alarms: { sameFailure?: typeof SAME_FAILURE } };
  /** After a lost attempt, the worker is asked what became of it. */
  recallsAttempts?: true;
  longestChildId?: number;
  /** What a run with deferred tools adds to the result of a call that names no tool, or does not fit its schema. */
  search?: { forOthers: string; forSchema: (tool: string) => string };
  /** Tools' images and PDFs are stored apart from the history. */
  attachments?: typeof ATTACHMENTS_2;
  paging?: typeof PAGING_2;
  /** A call that has been running at this many deaths of its worker is not run again. */
  deaths?: { most: number; says: (tool: string, count: number) => { why: string; advice: string } };
}

const FIRST = { ...VERSION_1, people: PEOPLE, finishing: FINISHING };

export type Rulebook = typeof FIRST & Added;

export type Wording = Rulebook['says'];

const VERSION_2: Rulebook = {
  ...FIRST,
  says: { ...FIRST.says, noSuchTool: (tools) => `There is no such tool. The tools are: ${someOf(tools)}.` },
  search: {
    forOthers: 'Find other tools with search_tools.',
    forSchema: (tool) => `If you have not seen the schema of ${tool}, give its name to search_tools.`,
  },
  guard: GUARD_2,
  recallsAttempts: true,
  longestChildId: 223,
  attachments: ATTACHMENTS_2,
  paging: PAGING_2,
  deaths: {
    most: 2,
    says: (tool, count) => ({
      why: `the worker process died ${count} times while it ran this call of ${tool}, so the call may be what kills it.`,
      advice: 'Do not make this call again. Find another way, or say what is blocked.',
    }),
  },
  tools: {
    ...VERSION_1.tools,
    // The record of these calls, at 108 bytes each, shares a payload of 2 MiB with a turn's results. Ten subagents
    // that start together each get a copy, in one message of 4 MiB.
    mostRemembered: 2000,
    recordsEachDecision: false,
  },
};

const VERSION_3: Rulebook = {
  ...VERSION_2,
  ...ADDED_3,
  guard: { ...GUARD_2, ...GUARD_3 },
  says: { ...VERSION_2.says, alarms: { ...VERSION_2.says.alarms, sameFailure: SAME_FAILURE } },
};

/** To change a value, add a version, or edit the last one if it has not been released. */
export const RULEBOOKS: Rulebook[] = [FIRST, VERSION_2, VERSION_3];

export const latestVersion = (): number => RULEBOOKS.length;

/** What was stored before there were versions is of version 1. */
export const rulebook = (version = 1): Rulebook => RULEBOOKS[Math.min(version, latestVersion()) - 1]!;

export const latestRulebook = (): Rulebook => rulebook(latestVersion());

/** Only a run of version 2 or later can have `context.pageResults`. */
export const pagingRules = (book: Rulebook): typeof PAGING_2 => book.paging ?? PAGING_2;

/** A person can send attachments to a run of version 1 too. */
export const attachmentRules = (book: Rulebook): typeof ATTACHMENTS_2 => book.attachments ?? ATTACHMENTS_2;
