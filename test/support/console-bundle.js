// Stands for dist/console-bundle.js in the tests that need no build.
const { bundleConsole } = require('../../scripts/bundle-console');

new Function('module', bundleConsole())(module);
