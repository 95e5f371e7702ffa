import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { symlinkSync, mkdirSync } from 'node:fs';
import { join } from 'node:path';
import { ScriptedModel } from '../../src/testing';
import { QUICK_START, ROOT, scratch } from './basics';

/** Starts the built command. The global setup has already taken every `ANTHROPIC_*` out of the environment. */
export function start(args, { model, env, input, cwd = ROOT, bin = join(ROOT, 'dist/cli/main.js') } = {}) {
  const modelEnv = model && { ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: model.apiKey };
  const child = spawn(process.execPath, [...QUICK_START, bin, ...args], {
    cwd,
    env: { ...process.env, ...modelEnv, ...env },
  });
  const output = { stdout: '', stderr: '' };
  for (const name of ['stdout', 'stderr'])
    child[name].setEncoding('utf8').on('data', (text) => (output[name] += text));
  child.stdin.on('error', () => {}).end(input);
  const done = once(child, 'close').then(([code]) => ({
    code,
    ...output,
    get json() {
      return JSON.parse(output.stdout);
    },
  }));
  return { child, output, done };
}

export const loopfuse = (args, options) => start(args, options).done;

export async function withModel(options, work) {
  const model = await ScriptedModel.start(options.script ? options : { script: options });
  try {
    return await work(model);
  } finally {
    await model.close();
  }
}

/** A user's project with the given files, in which `loopfuse` and `zod` resolve. */
export function project(files) {
  const folder = scratch(files);
  mkdirSync(join(folder, 'node_modules'));
  symlinkSync(ROOT, join(folder, 'node_modules/loopfuse'));
  symlinkSync(join(ROOT, 'node_modules/zod'), join(folder, 'node_modules/zod'));
  return folder;
}
