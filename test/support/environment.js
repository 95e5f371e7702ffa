// Temporal's SDK takes over a second to load into each file's sandbox, so each Jest worker loads it once, outside.
const Sandbox = require('./sandbox');

/** The SDK's runtime therefore outlives a file, and Jest runs no `afterAll` of a file whose tests are all skipped. */
async function resetTemporal() {
  if (!require.cache[require.resolve('@temporalio/worker')]) return;
  const { Runtime } = require('@temporalio/worker');
  await Runtime.instance().shutdown();
  // It also remembers the options that it was last installed with.
  await Runtime.install({}).shutdown();
}

module.exports = class extends Sandbox {
  async setup() {
    await super.setup();
    await resetTemporal();
    this.global.requireOutsideJest = require;
  }

  async teardown() {
    await resetTemporal();
    await super.teardown();
  }
};
