// loopfuse has types of its own for messages and tools. What users write with the SDK's must fit them, both ways.
import type Anthropic from '@anthropic-ai/sdk';
import type { Content, RunExport, TurnExport } from 'loopfuse';

type Block = Anthropic.TextBlockParam | Anthropic.ImageBlockParam | Anthropic.DocumentBlockParam;

export const given = (blocks: Block[]): Content => blocks;
export const taken = (content: Content): string | Block[] => content;

export const request = (exported: RunExport): Anthropic.MessageCountTokensParams => exported;
export const turn = (exported: TurnExport): Anthropic.MessageCreateParamsNonStreaming => exported;
export const reply = ({ reply }: TurnExport): Anthropic.ContentBlockParam[] | undefined => reply?.content;

export const extended = (
  exported: RunExport,
  content: Anthropic.ContentBlockParam[],
  tools: Anthropic.ToolUnion[],
): RunExport => ({ ...exported, tools, messages: [{ role: 'assistant', content }] });

const bitmap = { type: 'base64', media_type: 'image/bmp', data: '' } as const;
// @ts-expect-error: the SDK takes no such image, and so neither does loopfuse
export const wrong: Content = [{ type: 'image', source: bitmap }];
