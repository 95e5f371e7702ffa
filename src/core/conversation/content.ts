// What a person gives a run: a task or a message.
import type Anthropic from '@anthropic-ai/sdk';

/** Text, or a list of text, image and document blocks. */
export type Content =
  string | (Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam)[];
