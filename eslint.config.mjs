import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import globals from 'globals';
import ts from 'typescript-eslint';

export default defineConfig(
  { ignores: ['**/dist', '**/node_modules', '**/.upgraded-*'] },
  js.configs.recommended,
  ts.configs.recommended,
  {
    languageOptions: { globals: globals.node },
    rules: { '@typescript-eslint/no-unused-vars': ['error', { ignoreRestSiblings: true }] },
  },
  {
    files: ['{src,workflows,activities,worker,cli}/**/*.{ts,tsx}'],
    extends: [ts.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
  },
  { files: ['**/*.js'], rules: { '@typescript-eslint/no-require-imports': 'off' } },
  { files: ['test/**'], languageOptions: { globals: globals.jest } },

  // Which file may import which is in .dependency-cruiser.js.
  {
    files: ['{src,workflows,activities,worker,cli}/**/*.ts'],
    rules: {
      'no-restricted-imports': [
        'error',
        {
          patterns: [
            {
              regex: '^@(temporalio|anthropic-ai)/[^/]+/(lib|internal|src)(/|$)',
              message: 'Use a published entry point.',
            },
          ],
        },
      ],
    },
  },
  {
    // A journal can be reached with no import, through a run's view or the store.
    files: ['{src,activities,worker,cli}/**/*.ts'],
    ignores: ['src/{core,history,client/temporal}/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector: 'CallExpression[callee.property.name=/^(forwards|backwards)$/]',
          message: 'Only src/history scans a journal. Add a function there.',
        },
      ],
    },
  },
  {
    files: ['{src/core,workflows}/**/*.ts'],
    ignores: ['workflows/runtime/**'],
    rules: {
      'no-restricted-syntax': [
        'error',
        {
          selector:
            "MemberExpression[object.name=/^(Date|Math)$/][property.name=/^(now|random)$/], NewExpression[callee.name='Date'][arguments.length=0]",
          message: 'Take the time and random numbers from the runtime, so that tests can set them.',
        },
        {
          selector: "CallExpression[callee.property.name='apply'] > :function:first-child",
          message: 'Name the transition, in src/core/run/transitions.',
        },
      ],
    },
  },
);
