// Loaded into the processes that the server tests start. Most live for a second or two, and would spend much of that
// finding and compiling the same thousand modules, so the first one saves both for the rest. Each still runs them afresh.
const { existsSync, mkdirSync, readFileSync, renameSync, writeFileSync } = require('node:fs');
const Module = require('node:module');
const { dirname, join, sep } = require('node:path');
const { Script } = require('node:vm');
const { isMainThread } = require('node:worker_threads');

const ROOT = join(__dirname, '../..');
const CACHE = join(process.env.TEST_ROOT, 'quick-start');
// Only these stay the same for as long as the suite runs.
const FIXED = ['node_modules', 'dist'].map((folder) => join(ROOT, folder, sep));
const isFixed = (file) => FIXED.some((folder) => file?.startsWith(folder));

const unsaved = new Map();

function read(name) {
  const file = CACHE + sep + name;
  return existsSync(file) ? readFileSync(file) : undefined;
}

process.on('exit', () => {
  if (!isMainThread || !existsSync(dirname(CACHE))) return;
  mkdirSync(CACHE, { recursive: true });
  const draft = join(CACHE, String(process.pid));
  for (const [name, content] of unsaved) {
    writeFileSync(draft, content());
    renameSync(draft, join(CACHE, name));
  }
});

const savedPaths = () => JSON.parse(read('paths') ?? '{}');
const paths = savedPaths();
const { _resolveFilename: find } = Module;

Module._resolveFilename = function (request, parent, isMain, options) {
  if (options || !isFixed(parent?.filename)) return find.call(this, request, parent, isMain, options);
  const key = `${dirname(parent.filename).slice(ROOT.length)} ${request}`;
  if (paths[key]) return ROOT + paths[key];
  const file = find.call(this, request, parent, isMain);
  if (isFixed(file)) {
    paths[key] = file.slice(ROOT.length);
    unsaved.set('paths', () => JSON.stringify({ ...savedPaths(), ...paths }));
  }
  return file;
};

const { _compile: compile } = Module.prototype;

Module.prototype._compile = function (code, filename, format = 'commonjs') {
  // A script that comes from a cache cannot use `import()`.
  if (!isFixed(filename) || format !== 'commonjs' || /^#!|\bimport\(/.test(code))
    return compile.apply(this, arguments);
  const name = filename.slice(ROOT.length).replaceAll(sep, '+');
  const cachedData = read(name);
  const source = `(function (exports, require, module, __filename, __dirname) {\n${code}\n})`;
  const script = new Script(source, { filename, lineOffset: -1, cachedData });
  if (!cachedData) unsaved.set(name, () => script.createCachedData());
  const given = [this.exports, requireOf(this), this, filename, dirname(filename)];
  return script.runInThisContext().apply(this.exports, given);
};

function requireOf(module) {
  const resolve = (id, options) => Module._resolveFilename(id, module, false, options);
  resolve.paths = (id) => Module._resolveLookupPaths(id, module);
  return Object.assign((id) => module.require(id), require, { resolve, main: process.mainModule });
}
