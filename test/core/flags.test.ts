import { dollars, time, wholeNumber } from '../../cli/input/flags';

test('amounts mean the same however they are typed', () => {
  expect(['$0.50', '.5', '0.50', ' 0.5 ', '$.5'].map(dollars)).toEqual(Array(5).fill(0.5));
  expect(['100000', '100,000', '100_000'].map(wholeNumber)).toEqual(Array(3).fill(100_000));
  expect(['90s', '1.5m', '90 seconds'].map(time)).toEqual(Array(3).fill(90_000));
});

test.each(['', 'NaN', 'Infinity', '0x10', '1,000', '5 cents'])('"%s" is not an amount of dollars', (text) => {
  expect(() => dollars(text)).toThrow('Give dollars above zero');
});
