// Filler of an exact size. The scripted model counts four bytes as a token, so only the size decides the bill.
const { createHash } = require('node:crypto');

const WORDS =
  `account address after agent amount before cancel carrier change charge check credit customer damaged
  date delivery email invoice item label late missing number offer order parcel payment policy price reason receipt
  refund replace request return review sent status stock store the to under update warranty week when with`.split(
    /\s+/,
  );

const randomBytes = (seed, outputLength) => createHash('shake256', { outputLength }).update(seed).digest();

/** The same for the same seed, and unlike that of any other, so that no loop guard has a hold on it. */
function prose(seed, tokens) {
  const words = [...randomBytes(seed, 2 * tokens)].map((byte) => WORDS[byte % WORDS.length]);
  return `${words.join(' ').slice(0, 4 * tokens - 1)}.`;
}

/** Prose of a size between the two. */
const proseOf = (seed, [least, most]) =>
  prose(seed, least + (randomBytes(`size of ${seed}`, 2).readUInt16BE() % (most - least + 1)));

module.exports = { prose, proseOf };
