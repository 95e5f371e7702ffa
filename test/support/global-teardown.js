const { rmSync } = require('node:fs');
const { stopServer } = require('../../dist/src/temporal/embedded-server');

module.exports = async () => {
  await stopServer();
  rmSync(process.env.TEST_ROOT, { recursive: true, force: true });
};
