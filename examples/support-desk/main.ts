// Starts all that the desk needs. In production, the worker and the web server are deployed apart.
import { spawn } from 'node:child_process';
import { join } from 'node:path';
import { serve } from '@hono/node-server';
import { build } from 'esbuild';
import { AgentClient } from 'loopfuse';
import { ScriptedModel } from 'loopfuse/testing';
import { createApp } from './app';
import { script } from './script';

const here = (path: string) => join(__dirname, path);

/** The worker is a process of its own, so that you can kill it in the middle of a reply. */
function startWorker(env: NodeJS.ProcessEnv) {
  const args = [here('../../dist/cli/main.js'), 'worker', '--agent', here('agent.ts')];
  const worker = spawn(process.execPath, args, { env, stdio: 'inherit' });
  console.log(`To crash the worker: kill -9 ${worker.pid}`);
  const stop = () => worker.kill();
  process.on('SIGINT', stop).on('SIGTERM', stop);
  worker.on('exit', (code, signal) => {
    process.off('SIGINT', stop).off('SIGTERM', stop);
    if (signal === 'SIGKILL') startWorker(env);
    else process.exit(code);
  });
}

async function workerEnvironment() {
  if (process.env.ANTHROPIC_API_KEY) return process.env;
  console.log('ANTHROPIC_API_KEY is not set, so the model is SCRIPTED and nothing is really spent.');
  const model = await ScriptedModel.start({ script, keepBodies: false });
  const inherited = Object.entries(process.env).filter(([name]) => !name.startsWith('ANTHROPIC_'));
  return { ...Object.fromEntries(inherited), ANTHROPIC_BASE_URL: model.url, ANTHROPIC_API_KEY: model.apiKey };
}

async function main() {
  await build({
    entryPoints: ['index.html', 'style.css', 'main.tsx'].map((file) => here(`page/${file}`)),
    loader: { '.html': 'copy' },
    outdir: here('dist'),
    bundle: true,
    minify: true,
  });
  const app = createApp(await AgentClient.connect(), here('dist'));
  const env = await workerEnvironment();
  serve({ fetch: app.fetch, hostname: '127.0.0.1', port: Number(process.env.PORT ?? 3000) }, ({ port }) => {
    console.log(`The support desk is at http://127.0.0.1:${port}`);
    startWorker(env);
  }).on('error', (error) => {
    console.error(`Cannot serve the page (${error.message}). Set PORT to use another port.`);
    process.exit(1);
  });
}

void main();
