/** For a variant that starts many processes, where a quicker test shows the same feature. LOOPFUSE_SLOW=1 runs it. */
export const slowTest = process.env.LOOPFUSE_SLOW ? test : test.skip;
