// The programs that some tests need. Each is undefined on a machine that lacks it, and its tests are then skipped.
const { spawnSync } = require('node:child_process');
const which = require('which');

const find = (...names) => names.map((name) => which.sync(name, { nothrow: true })).find(Boolean);

module.exports = {
  chromium: process.env.CHROMIUM || find('chromium', 'chromium-browser', 'google-chrome'),
  openssl: find('openssl'),
  sqlite3: find('sqlite3'),
  llamaServer: find('llama-server'),
  /** It may be installed, and still not be allowed to make a sandbox. */
  get bubblewrap() {
    const flags = '--unshare-all --unshare-user --disable-userns --ro-bind / / --proc /proc true';
    return spawnSync('bwrap', flags.split(' ')).status === 0 ? find('bwrap') : undefined;
  },
  script: process.platform === 'linux' ? find('script') : undefined,
};
