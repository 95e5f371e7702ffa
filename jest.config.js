module.exports = {
  roots: ['test'],
  transform: { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] },
  // A dynamic import names the compiled file.
  moduleNameMapper: { '^\\./connect\\.js$': './connect' },
  globalSetup: './test/support/global-setup.js',
  globalTeardown: './test/support/global-teardown.js',
  testTimeout: 120_000,
  // Most tests wait on timers and child processes, so two files at a time suit even two cores.
  maxWorkers: 2,
};
