// `npm start -- "task"` runs the built-in assistant. Plain `npm start` runs the demo, which needs no key.
if (process.argv.length > 2) {
  process.chdir(process.env.INIT_CWD ?? '.');
  process.argv.splice(2, 0, 'run');
  require('../dist/cli/main.js');
} else {
  require('jiti').createJiti(__filename)('../examples/demo.ts');
}
