// Temporal's SDK takes over a second to load into each file's sandbox, so each Jest worker loads it once, outside.
const { TestEnvironment } = require('jest-environment-node');

module.exports = class extends TestEnvironment {
  async setup() {
    await super.setup();
    this.global.requireOutsideJest = require;
  }
};
