import { textOf, type Block } from './messages';

/** A model's reply, reduced to what is safe to send back. */
export interface Reply {
  /** The API's stop reason, or `oversized` for a reply too large for Temporal to carry. */
  stopReason: string;
  content: Block[];
  stopDetails?: StopDetails;
  container?: Container;
  /** The ids of the calls whose arguments were nested too deeply to keep. `content` has them with none. */
  tooDeep?: string[];
}

/** Where the API's code execution keeps its files between requests. */
export interface Container {
  id: string;
  expiresAt: string;
}

/** What the model said to the user. A refusal's partial text is to be discarded. */
export const saidIn = ({ stopReason, content }: Reply): string =>
  stopReason === 'refusal' ? '' : textOf(content);

/** What the API said of a refusal. */
export interface StopDetails {
  type: string;
  category?: string | null;
  explanation?: string | null;
}
