// JSON Schema's patterns are JavaScript's in Unicode mode, which rejects much that other languages write.

function compiles(pattern: string): boolean {
  try {
    return Boolean(new RegExp(pattern, 'u'));
  } catch {
    return false;
  }
}

const ANCHORS: Record<string, string> = { A: '^', Z: '$', z: '$' };

/** The same pattern in a form that compiles, or undefined if it has none. */
export function legalPattern(pattern: string): string | undefined {
  if (compiles(pattern)) return pattern;
  // A POSIX class would compile below, to something else.
  if (/\[:\w+:\]/.test(pattern)) return undefined;
  const mended = pattern
    .replaceAll('(?P<', '(?<')
    .replace(/\\(.)/gsu, (escape, char: string) => {
      if (char === '-') return '\\x2d';
      return ANCHORS[char] ?? (/[a-zA-Z\d^$\\.*+?()[\]{}|/]/.test(char) ? escape : char);
    })
    // In `[\w-.]`, the dash is no range.
    .replace(/\\.|\[(?:\\.|[^\]\\])*\]/gs, (part) => part.replace(/(?<=\\[dsw])-|-(?=\\[dsw])/gi, '\\x2d'));
  return compiles(mended) ? mended : undefined;
}
