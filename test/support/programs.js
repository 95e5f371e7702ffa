// The programs that some tests need. Each is undefined on a machine that lacks it, and its tests are then skipped.
const which = require('which');

const find = (...names) => names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);

module.exports = {
  chromium: process.env.CHROMIUM || find('chromium', 'chromium-browser', 'google-chrome'),
  openssl: find('openssl'),
  sqlite3: find('sqlite3'),
  llamaServer: find('llama-server'),
  script: process.platform === 'linux' ? find('script') : undefined,
};
