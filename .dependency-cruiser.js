const rule = (name, comment, from, to, more) => ({ name, comment, severity: 'error', from, to, ...more });

// Each folder of the core may import those before it.
const CORE = [
  'rulebook',
  'budget',
  'tools',
  'transcript',
  'guard',
  'run|model|conversation|people|subagents|job|deploys|finishing',
];

module.exports = {
  forbidden: [
    rule('no-cycle', 'No file imports itself, even through types.', {}, { circular: true }),
    ...CORE.slice(0, -1).map((folder, at) =>
      rule(
        'core-order',
        `The folders of the core import in this order: ${CORE.join(', ')}.`,
        { path: `^src/core/(${folder}/|[^/]+$)` },
        { path: `^src/core/(${CORE.slice(at + 1).join('|')})/` },
      ),
    ),
    rule(
      'pure-core',
      'The core has no I/O and no Temporal.',
      { path: '^src/core/' },
      {
        pathNot: ['^src/core/', '@noble/hashes', 'safe-stable-stringify'],
        dependencyTypesNot: ['type-only'],
      },
    ),
    rule(
      'core-alone',
      'The core imports nothing else of the project.',
      { path: '^src/core/' },
      {
        path: '^(src|workflows|activities|worker|cli)/',
        pathNot: '^src/core/',
      },
    ),
    rule(
      'workflows',
      'Workflow code imports only the core.',
      { path: '^workflows/' },
      {
        pathNot: ['^workflows/', '^src/core/', '@temporalio/workflow'],
      },
    ),
    rule(
      'frozen-prices',
      'A workflow goes by the prices that its run froze, so the catalogue stays out of its bundle.',
      { path: '^workflows/' },
      { path: '^src/core/budget/catalogue', reachable: true },
    ),
    rule(
      'one-runtime',
      'The loop, its activities and the readers reach Temporal only through Runtime, Host and Store.',
      {
        path: '^(workflows|activities|src/(agent|history|testing))/',
        pathNot: ['^workflows/runtime/', '^src/history/journal/temporal'],
      },
      { path: ['@temporalio/', '^src/client/temporal/', '^src/history/journal/temporal'] },
    ),
    rule(
      'one-reader',
      'Only the stores and the journal see what Temporal keeps. Read the typed events of src/history/journal/events.',
      { pathNot: '^src/(history/(journal/|store)|client/temporal/|testing/in-process/)' },
      { path: '^src/history/journal/(entries|temporal)' },
    ),
    rule(
      'one-reader',
      'Only src/history opens a journal. Add a function there.',
      { pathNot: '^src/history/' },
      { path: '^src/history/journal/journal', dependencyTypesNot: ['type-only'] },
    ),
    rule(
      'one-seam',
      "Anthropic's SDK, even its types, is for its provider, its stand-in, and the two files that take its values from users.",
      {
        pathNot: '^(activities/providers/anthropic/|src/testing/|src/agent/define.ts|src/guards.ts)',
      },
      { path: '@anthropic-ai/' },
    ),
    rule(
      'one-seam',
      'Activities know a provider only by its interface. One file chooses it.',
      { path: '^activities/', pathNot: '^activities/providers/([^/]+/|index.ts)' },
      { path: '^activities/providers/[^/]+/' },
    ),
    rule(
      'bundled-pages',
      "The console's pages use libraries that are not installed with the package. Reach them through src/console/bundle.",
      { pathNot: '^src/console/pages/' },
      { path: '^src/console/pages/' },
    ),
    rule(
      'inwards',
      'Imports point inwards.',
      { path: '^src/', pathNot: '^src/(testing/|guards.ts)' },
      { path: '^(workflows|activities|worker|cli|src/testing)/' },
    ),
    rule(
      'inwards',
      "The guards serve a loop on Anthropic's SDK, and so read its errors.",
      { path: '^src/guards.ts' },
      { path: '^(workflows|activities|worker|cli|src/testing)/', pathNot: 'providers/anthropic/faults' },
    ),
    rule(
      'inwards',
      'Imports point inwards.',
      { path: '^(activities|worker)/' },
      { path: '^(workflows|cli|src/testing)/' },
    ),
    rule(
      'inwards',
      'Imports point inwards.',
      { path: '^(activities|src/testing)/' },
      { path: '^(worker|cli)/' },
    ),
  ],
  options: {
    doNotFollow: 'node_modules',
    tsPreCompilationDeps: true,
    tsConfig: { fileName: 'tsconfig.json' },
    enhancedResolveOptions: { exportsFields: ['exports'], conditionNames: ['require', 'node', 'default'] },
  },
};
