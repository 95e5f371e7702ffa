// A run that takes messages. Histories keep these shapes for good.
import type { Content } from '../conversation/content';
import type { RunLimits } from './rules';

/** A message, as the signal `send` carries it. */
export interface Sent {
  messageId: string;
  content: Content;
  /** The hash of the sender's `vars`, if it gave any. */
  vars?: string;
  /** New totals, from this message on. */
  limits?: Partial<RunLimits>;
  /** Tells one sending of a message from another. */
  nonce?: string;
}

/** The message that the run is answering, and what the run had used when it came to it. */
export interface Current {
  /** From 1. */
  number: number;
  /** The first of those that share the reply. A steer that woke the conversation has none. */
  id?: string;
  turns: number;
  workingMs: number;
}

/** What became of a signal, where its sender could not tell otherwise. It is written to the memo. */
export interface Receipt {
  nonce?: string;
  /** The message had been taken before. */
  repeated?: true;
  refused?: string;
}
