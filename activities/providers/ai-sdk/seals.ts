// What a model must get back and loopfuse does not read: encrypted reasoning, signatures and its own ids. It is
// stored in thinking blocks, so whatever drops thinking at a new prefix drops all of this with it.
import { SEAL_PREFIX, signatureOf, type Block } from '../../../src/core/transcript/messages';
import { parsed } from './connection';
import type { Options } from './specification';

export type Seal = { options?: Options } & (
  | { of: 'reasoning' }
  /** Of the text before it or, since a transcript keeps no blank text, of `blank`. */
  | { of: 'text'; blank?: string }
  /** `givenId` is the model's own id for the call, where the transcript has another. */
  | { of: 'call'; id: string; givenId?: string }
  /** `hiddenTokens` were spent on reasoning, and may be billed again as input. */
  | { of: 'message'; hiddenTokens?: number }
);

const written = (signer: string, seal: Seal) => SEAL_PREFIX + JSON.stringify({ signer, ...seal });

export const sealedThinking = (signer: string, thinking: string, options?: Options): Block => ({
  type: 'thinking',
  thinking,
  signature: written(signer, { of: 'reasoning', options }),
});

export const sealed = (signer: string, seal: Seal): Block => ({
  type: 'redacted_thinking',
  data: written(signer, seal),
});

/** Undefined for any other block, and for what another model left. */
export function sealIn(block: Block | undefined, signer: string): Seal | undefined {
  const text = signatureOf(block);
  if (!text.startsWith(SEAL_PREFIX)) return undefined;
  const seal = parsed(text.slice(SEAL_PREFIX.length)) as (Seal & { signer: string }) | undefined;
  return seal?.signer === signer ? seal : undefined;
}
