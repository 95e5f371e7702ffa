// Works on a sandboxed copy of the current folder: loopfuse run "Make the tests pass" --agent coder.ts
// To take its work: loopfuse files ID --diff | git apply
import { join } from 'node:path';
import { defineAgent } from 'loopfuse';

export default defineAgent({
  name: 'coder',
  model: 'claude-sonnet-5-6',
  instructions: 'Mend the code, not the tests. When the tests pass, say what was wrong.',
  workspace: { from: '.' },
  skills: [join(__dirname, 'skills')],
  limits: { usd: 2, turns: 40 },
});
