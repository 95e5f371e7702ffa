// `npm start -- "task"` runs the built-in assistant. Plain `npm start` runs the demo, which needs no key.
// Either way, the commands that it suggests need npx, as they do when npx has started it.
process.env.npm_lifecycle_script = 'loopfuse';
if (process.argv.length > 2) {
  process.chdir(process.env.INIT_CWD ?? '.');
  process.argv.splice(2, 0, 'run');
  require('../dist/cli/main.js');
} else {
  require('jiti').createJiti(__filename)('../examples/demo.ts');
}
