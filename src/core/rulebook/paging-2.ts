// What version 2 says of results that `read_result` can read on in.
export const PAGING_2 = {
  /** A note and a little text need this much, however many calls share a turn. */
  leastBytes: 256,
  /** How many results a summary is followed by. */
  mostListed: 20,
  says: {
    leftOut: (count: number, length: number) => `[... ${count} of ${length} characters left out ...]`,
    readOn: (input: object) => `[To read on, call read_result with ${JSON.stringify(input)}]`,
    onlyStart: (readable: number) => `[Only the first ${readable} characters (5 MB) were kept.]`,
    notKept: '[They could not be stored, so read_result cannot read them.]',
    stillReadable: 'read_result can still read or search the results of these calls:',
  },
};
