import { callFingerprint, parsedFingerprint } from '../../src/core/tools/calls';

class Secret {
  #value;
  kind = 'secret';
  constructor(value) {
    this.#value = value;
  }
  reveal() {
    return this.#value;
  }
}

class Money {
  constructor(cents) {
    this.cents = cents;
  }
}

const fingerprint = (written, value) => parsedFingerprint({ name: 'refund', input: { written } }, { value });

const READABLE = {
  Set: (n) => new Set([n]),
  Map: (n) => new Map([['a', new Set([n])]]),
  Date: (n) => new Date(n),
  RegExp: (n) => new RegExp(`a{${n}}`),
  URLSearchParams: (n) => new URLSearchParams({ n }),
  bigint: (n) => 2n ** 70n + BigInt(n),
  ArrayBuffer: (n) => Uint8Array.of(n).buffer,
  Error: (n) => new Error(`${n}`),
  class: (n) => new Money(n),
};

const OPAQUE = {
  function: (n) => () => n,
  promise: (n) => Promise.resolve(n),
  iterator: (n) => [n].values(),
  'class with a private field': (n) => new Secret(n),
  'subclass of one': (n) => new (class extends Secret {})(n),
};

test.each(Object.entries(READABLE))('a %s counts by its value, however the model wrote it', (_, make) => {
  expect(fingerprint('1', make(1))).not.toBe(fingerprint('1', make(2)));
  expect(fingerprint('1', make(1))).toBe(fingerprint('01', make(1)));
});

test.each(Object.entries(OPAQUE))('a %s counts by what the model wrote', (_, make) => {
  expect(fingerprint('1', make(1))).not.toBe(fingerprint('2', make(2)));
  expect(fingerprint('1', make(1))).toBe(fingerprint('1', make(1)));
});

test('an iterator is left for the tool to read', () => {
  const ids = ['a', 'b'].values();
  fingerprint('a,b', ids);
  expect([...ids]).toEqual(['a', 'b']);
});

test('plain JSON keeps the fingerprint that stored runs have for it', () => {
  const input = { b: [1, null], a: { c: 'd' } };
  expect(parsedFingerprint({ name: 'refund', input: {} }, input)).toBe(
    callFingerprint({ name: 'refund', input }),
  );
});
