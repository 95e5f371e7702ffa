const transform = { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] };

module.exports = {
  projects: [
    // The pure core, and the whole loop in process. Neither needs a server or a build.
    { displayName: 'fast', roots: ['test/core', 'test/loop'], transform },
    {
      displayName: 'server',
      roots: ['test/server'],
      transform,
      globalSetup: './test/support/global-setup.js',
      globalTeardown: './test/support/global-teardown.js',
    },
  ],
  testTimeout: 120_000,
  // Most tests on the server wait on timers and child processes, so two files at a time suit even two cores.
  maxWorkers: 2,
};
