import fc from 'fast-check';
import { cut, oneLine, sizeOf } from '../../src/core/text';

const awkward = fc.string({
  unit: fc.constantFrom('a', '😀', '\ud83d', '\u0000', '"', 'é', '\n'),
  maxLength: 900,
  size: 'max',
});

test('a cut is within its size and well formed, wherever an emoji falls', () => {
  const property = fc.property(awkward, fc.integer({ min: 100, max: 1200 }), (text, bytes) => {
    expect(sizeOf(cut(text, bytes))).toBeLessThanOrEqual(bytes);
    expect(cut(text, bytes).isWellFormed()).toBe(true);
    expect(oneLine(text, bytes / 10).isWellFormed()).toBe(true);
  });
  fc.assert(property, { seed: 1, numRuns: 1000 });
});

test('a cut keeps both ends and says how much is missing', () => {
  expect(cut(`start${'x'.repeat(10_000)}end`, 300)).toMatch(
    /^startx+\n\[\.\.\. 97\d\d of 10008 characters left out \.\.\.\]\nx+end$/,
  );
});
