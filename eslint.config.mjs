import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

/** Bans every import in `files` that matches one of the patterns. */
const imports = (files, ...patterns) => ({
  files,
  rules: { '@typescript-eslint/no-restricted-imports': ['error', { patterns }] },
});

const folders = (...names) => ({
  regex: `^(\\.\\./)+(${names.join('|')})(/|$)`,
  message: 'Imports point inwards: cli, worker, workflows and activities, src, src/core.',
});

const only = (allowed, message) => ({ regex: `^(?!${allowed.join('|')})`, allowTypeImports: true, message });

export default defineConfig(
  { ignores: ['dist', '**/node_modules'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
  {
    files: ['{src,workflows,activities,worker,cli}/**/*.ts'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  { files: ['**/*.js'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  { files: ['test/**'], languageOptions: { globals: globals.jest } },

  imports(['src/**'], folders('workflows', 'activities', 'worker', 'cli')),
  imports(
    ['src/core/**'],
    { regex: '^\\.\\./', message: 'src/core imports nothing outside itself.' },
    only(
      ['\\./', '\\.\\./', '@noble/hashes', 'safe-stable-stringify'],
      'src/core is pure: no I/O, no Temporal.',
    ),
  ),
  imports(
    ['workflows/**'],
    folders('worker', 'cli'),
    only(
      ['\\./', '\\.\\./src/core/', '@temporalio/(workflow|common)$'],
      'Workflows import src/core and types.',
    ),
  ),
  imports(['activities/**'], folders('workflows', 'worker', 'cli')),
  imports(['worker/**'], folders('cli')),
);
