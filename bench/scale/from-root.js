// Loads a package as loopfuse itself would. From here, `require` would find the versions that the peers use.
module.exports = require('node:module').createRequire(require.resolve('../../package.json'));
