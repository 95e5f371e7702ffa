// A file's text in a form that can be changed in part, and saved with every other byte as it was.
import { isUtf8 } from 'node:buffer';
import { decode, encode } from 'iconv-lite';

export interface TextFile {
  encoding: string;
  /** One character for each byte, or in UTF-16 for each pair. */
  units: string;
  unitsOf(text: string): string;
  textOf(units: string): string;
  bytesOf(units: string): Buffer;
}

const UTF8_SEQUENCE = /[\xc2-\xdf][\x80-\xbf]|[\xe0-\xef][\x80-\xbf]{2}/;

/** Undefined for a binary file. */
export function textFile(bytes: Buffer): TextFile | undefined {
  const wide = { fffe: 'utf-16le', feff: 'utf-16be' }[bytes.toString('hex', 0, 2)];
  if (wide && bytes.length % 2 === 0)
    return {
      encoding: wide,
      units: decode(bytes, wide, { stripBOM: false }),
      unitsOf: (text) => text,
      textOf: (units) => units.replace(/^\ufeff/, ''),
      bytesOf: (units) => encode(units, wide),
    };
  if (bytes.subarray(0, 8192).includes(0)) return undefined;
  const units = bytes.toString('latin1');
  // A stray byte does not make a UTF-8 file one of another encoding.
  const encoding = isUtf8(bytes) || UTF8_SEQUENCE.test(units) ? 'utf-8' : 'windows-1252';
  const bytesOf = (units: string) => Buffer.from(units, 'latin1');
  return {
    encoding,
    units,
    unitsOf: (text) => encode(text, encoding).toString('latin1'),
    textOf: (units) => decode(bytesOf(units), encoding),
    bytesOf,
  };
}

export const withLf = (text: string): string => text.replaceAll('\r\n', '\n');

export const linesOf = (text: string): string[] => (text ? withLf(text).replace(/\n$/, '').split('\n') : []);

const LONGEST_LINE = 2000;

/** As `cat -n` shows them. */
export const numbered = (lines: string[], first: number): string[] =>
  lines.map((line, at) => {
    const rest = line.length - LONGEST_LINE;
    const shown =
      rest > 0 ? `${line.slice(0, LONGEST_LINE).toWellFormed()} [and ${rest} more characters]` : line;
    return `${first + at}\t${shown}`;
  });
