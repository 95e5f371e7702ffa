// Bundles the console's pages, with their libraries, into one module: see src/console/bundle.ts.
const { readdirSync, readFileSync } = require('node:fs');
const { join } = require('node:path');
const { buildSync } = require('esbuild');

const ROOT = join(__dirname, '..');

function bundle(file, options) {
  const { outputFiles, metafile } = buildSync({
    absWorkingDir: ROOT,
    entryPoints: [`src/console/pages/${file}`],
    bundle: true,
    minify: true,
    write: false,
    metafile: true,
    target: 'es2022',
    ...options,
  });
  return { code: outputFiles[0].text, inputs: Object.keys(metafile.inputs) };
}

/** The libraries' licences ask that their notices travel with their code. */
function notices(inputs) {
  const folders = new Set(
    inputs.flatMap((input) => input.match(/.*node_modules\/(@[^/]+\/)?[^/]+/)?.[0] ?? []),
  );
  return [...folders].map((folder) => {
    const licence = readdirSync(join(ROOT, folder)).find((name) => /^licen[sc]e/i.test(name));
    return `/*! ${folder.split('node_modules/').at(-1)}\n${readFileSync(join(ROOT, folder, licence), 'utf8')}*/\n`;
  });
}

function bundleConsole() {
  const script = bundle('main.tsx');
  const style = bundle('styles/index.css');
  const define = { SCRIPT: JSON.stringify(script.code), STYLE: JSON.stringify(style.code) };
  const { code, inputs } = bundle('saved.tsx', { format: 'cjs', define });
  return notices([...script.inputs, ...inputs]).join('') + code;
}

module.exports = { bundleConsole };
