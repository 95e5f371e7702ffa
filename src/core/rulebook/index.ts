// The thresholds, masks and sentences that decide a run's course. A sentence counts, since its length is part
// of the next reservation. A run is frozen with a version, and keeps that version's rulebook for life.
import { VERSION_1 } from './version-1';

export type Rulebook = typeof VERSION_1;

export type Wording = Rulebook['says'];

const VERSION_2: Rulebook = {
  ...VERSION_1,
  tools: {
    ...VERSION_1.tools,
    // The record of these calls, at 108 bytes each, shares a payload of 2 MiB with a turn's results. Ten subagents
    // that start together each get a copy, in one message of 4 MiB.
    mostRemembered: 2000,
    recordsEachDecision: false,
  },
};

/** To change a value, add a version, or edit the last one if it has not been released. */
export const RULEBOOKS: Rulebook[] = [VERSION_1, VERSION_2];

export const latestVersion = (): number => RULEBOOKS.length;

/** What was stored before there were versions is of version 1. */
export const rulebook = (version = 1): Rulebook => RULEBOOKS[Math.min(version, latestVersion()) - 1]!;

export const latestRulebook = (): Rulebook => rulebook(latestVersion());
