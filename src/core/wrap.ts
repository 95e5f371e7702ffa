/** Roughly: scripts from Hangul on, and emoji, take two columns. */
const widthOf = (character: string) => (character === '\t' ? 8 : character >= '\u1100' ? 2 : 1);

/** Adds line breaks, after a space where there is one, and takes nothing away. */
export function wrap(text: string, columns: number): string {
  let wrapped = '';
  let [word, wordWidth, lineWidth] = ['', 0, 0];
  const endWord = () => {
    wrapped += word;
    lineWidth += wordWidth;
    [word, wordWidth] = ['', 0];
  };
  for (const character of text) {
    const width = character === '\n' ? 0 : widthOf(character);
    while (lineWidth + wordWidth > 0 && lineWidth + wordWidth + width > columns) {
      if (lineWidth === 0) endWord();
      wrapped += '\n';
      lineWidth = 0;
    }
    word += character;
    wordWidth += width;
    if (character === ' ' || character === '\n') endWord();
    if (character === '\n') lineWidth = 0;
  }
  return wrapped + word;
}
