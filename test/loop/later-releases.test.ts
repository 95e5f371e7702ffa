import { FORMAT, isLater } from '../../src/core/run/format';

test.each([
  [{ agent: 'a', task: 'Go.' }, false],
  [{ loopfuseFormat: FORMAT }, false],
  [{ state: { rules: { format: FORMAT, version: 1 } } }, false],
  [{ loopfuseFormat: FORMAT + 1 }, true],
  [{ state: { rules: { format: FORMAT + 1 } } }, true],
  [{ rules: { version: 99 } }, true],
])('%j is from a later release: %s', (stored, expected) => {
  expect(isLater(stored)).toBe(expected);
});
