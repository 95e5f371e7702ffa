#!/usr/bin/env node
import Module from 'node:module';
import { CommanderError } from 'commander';
import { messageOf, UsageError } from '../src/core/errors';
import { codeAfterLoss, watchOutput } from './output/lost-output';
import { flush, outputLost, writeOut } from './output/stdout';
import { EXIT, tell, typable } from './output/terminal';
import { program } from './program';

// From Node 22, this saves compiling Temporal's SDK again at every start.
(Module as { enableCompileCache?: () => unknown }).enableCompileCache?.();

async function main(): Promise<void> {
  for (const command of [program, ...program.commands]) command.configureOutput({ writeOut });
  program.hook('preAction', (_, command) => watchOutput(command.name()));
  try {
    await program.parseAsync();
  } catch (error) {
    if (error instanceof CommanderError) {
      process.exitCode = error.exitCode === 0 ? 0 : EXIT.usage;
    } else if (error instanceof UsageError) {
      tell(typable(error.cliMessage ?? error.message));
      process.exitCode = EXIT.usage;
    } else if (/Unknown encoding/.test(messageOf(error))) {
      tell('That run was written through a payload codec: pass the same one with --data-converter FILE.');
      process.exitCode = EXIT.usage;
    } else {
      tell(`loopfuse: ${messageOf(error)}`);
      process.exitCode = EXIT.failed;
    }
    if (process.env.LOOPFUSE_DEBUG) console.error(error);
  }
  await flush();
  if (outputLost.aborted) {
    process.exitCode = codeAfterLoss();
    await flush();
  }
  // An agent's own connections and timers would keep the process alive.
  process.exit();
}

void main();
