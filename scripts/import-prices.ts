// Rewrites the price catalogue from the latest releases of two public ones. Read the diff before you commit it.
import { execFileSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { pathToFileURL } from 'node:url';
import { fromGenaiPrices, fromPi, rowsOf, type Entry } from './price-sources';

/** Our name for each host, which is the AI SDK's, and its names in genai-prices and in pi. */
const HOSTS: Record<string, [genai?: string, pi?: string]> = {
  anthropic: ['anthropic', 'anthropic'],
  openai: ['openai', 'openai'],
  google: ['google', 'google'],
  xai: ['x-ai', 'xai'],
  azure: [undefined, 'azure'],
  baseten: ['baseten', 'baseten'],
  bedrock: [undefined, 'amazon-bedrock'],
  cerebras: ['cerebras', 'cerebras'],
  cohere: ['cohere'],
  deepseek: ['deepseek', 'deepseek'],
  fireworks: ['fireworks', 'fireworks'],
  groq: ['groq', 'groq'],
  minimax: ['minimax', 'minimax'],
  mistral: ['mistral', 'mistral'],
  moonshotai: ['moonshotai', 'moonshotai'],
  openrouter: ['openrouter', 'openrouter'],
  togetherai: ['together', 'together'],
  zai: ['zai', 'zai'],
};

/** A maker's list also has open models, at some other host's price, and models that it resells. */
const OWN: Record<string, RegExp> = {
  anthropic: /^claude-(?!2|v1)/,
  openai: /^(?!gpt-oss)(gpt-|o\d|chat|codex)(?!.*(:|\.ft-))/,
  google: /^gemini-/,
};

/** Neither source lists Mythos. Third parties give it the price of the Fable of the same version. */
const withMythos = (entries: Entry[]): Entry[] =>
  entries.flatMap((entry) => {
    const [id = ''] = entry.ids;
    return id.startsWith('claude-fable-')
      ? [entry, { ...entry, ids: [id.replace('fable', 'mythos')] }]
      : entry;
  });

/** From GPT-5.6 a cache write costs a quarter more than input, which the sources leave out for some variants. */
function withWriteFee(entry: Entry): Entry {
  if (!/^gpt-(5\.[6-9]|[6-9])/.test(entry.ids[0]!)) return entry;
  const periods = entry.periods.map(({ from, quotes }) => ({
    from,
    quotes: quotes.map((quote) => ({ ...quote, cacheWrite: quote.cacheWrite || 1.25 * (quote.input ?? 0) })),
  }));
  return { ...entry, periods };
}

const readJson = (...path: string[]) => JSON.parse(readFileSync(join(...path), 'utf8'));

function download(name: string, folder: string): { root: string; version: string } {
  mkdirSync(folder);
  const file = execFileSync('npm', ['pack', '--silent', `${name}@latest`], { cwd: folder, encoding: 'utf8' });
  execFileSync('tar', ['xzf', file.trim()], { cwd: folder });
  const root = join(folder, 'package');
  return { root, version: readJson(root, 'package.json').version };
}

async function importPrices(folder: string) {
  const genai = download('@pydantic/genai-prices', join(folder, 'genai'));
  const pi = download('@earendil-works/pi-ai', join(folder, 'pi'));
  const { findProvider } = await import(pathToFileURL(join(genai.root, 'dist/index.cjs')).href);
  const today = new Date().toISOString().slice(0, 10);

  const tables = Object.entries(HOSTS).map(([host, [inGenai, inPi]]) => {
    const entries = [
      ...(inGenai ? fromGenaiPrices(findProvider({ providerId: inGenai }).models, today) : []),
      ...(inPi ? fromPi(readJson(pi.root, 'dist/providers/data', `${inPi}.json`)) : []),
    ].filter(({ ids }) => OWN[host]?.test(ids[0]!) ?? true);
    const rows = rowsOf(host === 'anthropic' ? withMythos(entries) : entries.map(withWriteFee));
    console.log(`${host}: ${rows.length} models`);
    return `  [\n    '${host}',\n    \`[\n${rows.map((row) => JSON.stringify(row)).join(',\n')}\n]\`,\n  ],\n`;
  });

  writeFileSync(
    'src/core/budget/catalogue-data.ts',
    `// Written by \`npm run prices\` on ${today}. Do not edit. The figures are from two catalogues under the MIT licence:
// - @pydantic/genai-prices ${genai.version}, copyright Pydantic Services Inc.
// - @earendil-works/pi-ai ${pi.version}, by Mario Zechner

/** For each host, its \`Row\`s as JSON. They are text so that loading this file parses none of them. */
export const CATALOGUE = new Map<string, string>([\n${tables.join('')}]);\n`,
  );
}

const folder = mkdtempSync(join(tmpdir(), 'loopfuse-prices-'));
void importPrices(folder).finally(() => rmSync(folder, { recursive: true }));
