const { rmSync } = require('node:fs');
const { stopServer } = require('../../dist/src/server/embedded-server');

module.exports = async () => {
  await stopServer();
  rmSync(process.env.TEST_ROOT, { recursive: true, force: true });
};
