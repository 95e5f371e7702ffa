// Jest's sandbox for one test file, without three of its costs.
const hooks = require('node:async_hooks');
const vm = require('node:vm');
const { TestEnvironment } = require('jest-environment-node');

// Before Node 24, a storage that was never disabled slows every later promise, and keeps its sandbox in memory.
const storages = [];
hooks.AsyncLocalStorage = class extends hooks.AsyncLocalStorage {
  constructor(...given) {
    super(...given);
    storages.push(this);
  }
};

// Jest compiles each module again for each file. A script is compiled once, and still runs afresh in each sandbox.
const { compileFunction, createContext } = vm;
const scripts = new Map();
vm.compileFunction = (code, params, options) => {
  const { filename, parsingContext } = options ?? {};
  if (!parsingContext || /^#!|\bimport\(/.test(code)) return compileFunction(code, params, options);
  const source = `(function (${params}) {\n${code}\n})`;
  if (scripts.get(filename)?.source !== source)
    scripts.set(filename, { source, script: new vm.Script(source, { filename, lineOffset: -1 }) });
  return scripts.get(filename).script.runInContext(parsingContext);
};

module.exports = class extends TestEnvironment {
  constructor(...given) {
    // In Jest's own kind of context, each use of a global such as `JSON` is a call into C++.
    vm.createContext = () => createContext(vm.constants?.DONT_CONTEXTIFY);
    try {
      super(...given);
    } finally {
      vm.createContext = createContext;
    }
    // Jest's own cannot load a package that is only an ES module.
    this.global.nodeRequire = process.features.require_module ? require : undefined;
  }

  async teardown() {
    for (const storage of storages.splice(0)) storage.disable();
    await super.teardown();
  }
};
