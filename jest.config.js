const transform = { '\\.ts$': ['@swc/jest', { jsc: { target: 'es2022' } }] };

// These need neither a server nor a build.
const inProcess = {
  testEnvironment: './test/support/sandbox.js',
  transform,
  moduleNameMapper: {
    '^loopfuse/guards$': '<rootDir>/src/guards.ts',
    '^#console-bundle$': '<rootDir>/test/support/console-bundle.js',
    '^@temporalio/': '<rootDir>/test/support/no-temporal.js',
  },
};

module.exports = {
  projects: [
    // The pure core, and the whole loop in process.
    { ...inProcess, displayName: 'fast', roots: ['test/core', 'test/loop'] },
    // The same, with dozens of runs at once or hundreds of faults.
    { ...inProcess, displayName: 'load', roots: ['test/load'] },
    {
      displayName: 'server',
      roots: ['test/server'],
      transform,
      testEnvironment: './test/support/environment.js',
      setupFiles: ['./test/support/shared-temporal.js'],
      globalSetup: './test/support/global-setup.js',
      globalTeardown: './test/support/global-teardown.js',
    },
  ],
  testSequencer: './test/support/sequencer.js',
  testTimeout: 240_000,
  // On a busy machine, a worker with nothing left open can take over the default half second to end.
  workerGracefulExitTimeout: 3000,
  // Many tests on the server wait on timers, so four files at a time suit even two cores.
  maxWorkers: 4,
  // A large worker is slow to collect its garbage and to start a process.
  workerIdleMemoryLimit: '700MB',
};
