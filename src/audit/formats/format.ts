import type { Fields } from '../fields';
import type { Recording } from '../recording';

/** The runs of one file. A run that is asked for by a new name begins. The main one has no name. */
export type Runs = (name?: string) => Recording;

/** A format whose runs are spread over the records of a file. */
export interface Format {
  name: string;
  claims(record: Fields): boolean;
  /** Makes the reader for one file. It throws for what it does not understand, and is then given the rest. */
  reader(runs: Runs): { read(record: Fields): void; end?(): void };
}

/** Reads one part of a message into the run. False if the part is of another format. */
export type PartReader = (part: Fields, run: Recording) => boolean;
