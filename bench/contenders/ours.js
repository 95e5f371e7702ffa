// Loads a package in the version that loopfuse uses, where a plain `require` would find a peer's.
const { createRequire } = require('node:module');

exports.ours = createRequire(require.resolve('../../package.json'));
