// Makes the model for `'openai:ID'` or `'google:ID'` with the user's own package.
import { createRequire } from 'node:module';
import { join } from 'node:path';
import { MAKERS, type LanguageModel, type Maker } from '../../../src/agent/models';
import { messageOf, UsageError } from '../../../src/core/errors';
import { oneLine } from '../../../src/core/text';
import { setting } from '../../../src/environment';

const FACTORIES = { openai: 'createOpenAI', google: 'createGoogleGenerativeAI' };

type Package = Record<string, (settings: { apiKey: string }) => (id: string) => LanguageModel>;

export function loadModel(maker: Maker, id: string, subject: string): LanguageModel {
  const { package: name, key } = MAKERS[maker];
  const needs = `${subject}: "${maker}:${id}" needs`;
  const create = load(name, needs)[FACTORIES[maker]]!;
  const apiKey = setting(key);
  if (!apiKey) throw new UsageError(`${needs} an API key: put yours in ${key}.`);
  if (!/^[!-~]+$/.test(apiKey))
    throw new UsageError(`${subject}: ${key} holds a space or a character that no key has: copy it again.`);
  const model = create({ apiKey })(id);
  if (['v3', 'v4'].includes(model.specificationVersion)) return model;
  throw new UsageError(`${needs} version 3 or 4 of ${name}: run npm install ${name}@latest`);
}

/** From the working folder, since loopfuse may be installed globally, or else from beside loopfuse. */
function load(name: string, needs: string): Package {
  for (const from of [join(process.cwd(), 'package.json'), __filename]) {
    try {
      return createRequire(from)(name) as Package;
    } catch (error) {
      const { code, requireStack } = error as { code?: string; requireStack?: string[] };
      if (code === 'MODULE_NOT_FOUND' && (requireStack?.length ?? 0) <= 1) continue;
      const fix = code === 'ERR_REQUIRE_ESM' ? ` Use Node 22.12 or later, or ${name}@3.` : '';
      const problem = oneLine(messageOf(error).split('Require stack:')[0]!, 300);
      throw new UsageError(`${needs} ${name}, which did not load: ${problem}${fix}`, { cause: error });
    }
  }
  throw new UsageError(`${needs} the package ${name}, which is not installed: run npm install ${name}`);
}
