import { sha256 } from '@noble/hashes/sha2';
import { bytesToHex, utf8ToBytes } from '@noble/hashes/utils';
import stringify from 'safe-stable-stringify';

export interface ToolCall {
  id: string;
  name: string;
  input: unknown;
}

export function hash(text: string, length = 16): string {
  return bytesToHex(sha256(utf8ToBytes(text))).slice(0, length);
}

/** Equal for the same tool and arguments, whatever the order of their keys. */
export function callFingerprint({ name, input }: Omit<ToolCall, 'id'>): string {
  return hash(stringify([name, input]));
}
