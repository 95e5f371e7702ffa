// npm run bench:audit: the peak memory of `loopfuse audit` on a folder of 100 MB and on one of 1 GB.
const { execFileSync } = require('node:child_process');
const { appendFileSync, mkdtempSync, rmSync } = require('node:fs');
const { tmpdir } = require('node:os');
const { join } = require('node:path');

const CLI = join(__dirname, '../dist/cli/main.js');
const PRINT_PEAK = `data:text/javascript,process.on('exit', () => console.log(process.resourceUsage().maxRSS))`;
const OUTPUT = 'a line of a file\n'.repeat(500);
const BATCH = 100;

/** One turn in each format, as its lines. */
const FORMATS = {
  claude: (id, input, text) => [
    {
      type: 'assistant',
      uuid: `a-${id}`,
      message: {
        id,
        model: 'claude-sonnet-4-6',
        usage: { input_tokens: 900, output_tokens: 90 },
        content: [{ type: 'tool_use', id, name: 'read', input }],
      },
    },
    {
      type: 'user',
      uuid: `u-${id}`,
      parentUuid: `a-${id}`,
      message: { content: [{ type: 'tool_result', tool_use_id: id, content: text }] },
    },
  ],
  codex: (id, input, text) =>
    [
      { type: 'function_call', call_id: id, name: 'read', arguments: JSON.stringify(input) },
      { type: 'function_call_output', call_id: id, output: text },
    ].map((payload) => ({ type: 'response_item', payload })),
  pi: (id, input, text) =>
    [
      { role: 'assistant', content: [{ type: 'toolCall', id, name: 'read', arguments: input }] },
      { role: 'toolResult', toolCallId: id, content: [{ type: 'text', text }] },
    ].map((message) => ({ type: 'message', message })),
};

let turns = 0;

/** Adds turns that all differ, so that the guard has to judge every one. Returns the bytes added. */
function grow(file, format) {
  const lines = Array.from({ length: BATCH }, () => {
    const path = `src/file-${++turns}.ts`;
    return FORMATS[format](`id_${String(turns).padStart(24, '0')}`, { path }, `${path}\n${OUTPUT}`);
  });
  const text = `${lines
    .flat()
    .map((line) => JSON.stringify(line))
    .join('\n')}\n`;
  appendFileSync(file, text);
  return text.length;
}

function measure(folder, bytes) {
  const began = performance.now();
  const output = execFileSync(process.execPath, ['--import', PRINT_PEAK, CLI, 'audit', '--json', folder], {
    env: {},
    encoding: 'utf8',
    stdio: 'pipe',
  });
  const seconds = (performance.now() - began) / 1000;
  const runs = output
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
  const peakMb = runs.pop() / 1024;
  const judged = runs.reduce((sum, run) => sum + run.turns - run.turnsAfterStop, 0);
  if (judged !== turns) throw new Error(`${turns} turns were written, but ${judged} were judged.`);
  console.log(
    `${Math.round(bytes / 1e6)} MB, ${runs.length} sessions, ${turns} turns: peak ${peakMb.toFixed(0)} MB, ${seconds.toFixed(1)} s`,
  );
  return peakMb;
}

const folder = mkdtempSync(join(tmpdir(), 'loopfuse-bench-audit-'));
try {
  let bytes = 0;
  const [small, large] = [1e8, 1e9].map((size) => {
    // Half of the data is in three long sessions, and half in many short ones.
    while (bytes < size)
      for (const format of Object.keys(FORMATS))
        for (const session of ['long', turns])
          bytes += grow(join(folder, `${format}-${session}.jsonl`), format);
    return measure(folder, bytes);
  });
  console.log(`Ten times the data takes ${(large / small).toFixed(2)} times the memory.`);
} finally {
  rmSync(folder, { recursive: true });
}
