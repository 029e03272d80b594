#!/usr/bin/env node
import { CommanderError } from 'commander';
import { EXIT } from './exit.js';
import { buildProgram } from './program.js';

// A reader such as `head` may leave early, and must not take a run down with it.
for (const stream of [process.stdout, process.stderr]) stream.on('error', () => {});

try {
  if (process.argv.includes('--reboot-required')) (await import('./interrupts.js')).tidyProbesOnInterrupt();
  await (await buildProgram(process.argv.slice(2))).parseAsync();
} catch (error) {
  if (error instanceof CommanderError) process.exitCode = error.exitCode === 0 ? EXIT.done : EXIT.usage;
  else {
    const { kind, message } = await (await import('../explain.js')).explain(error);
    (await import('./output.js')).note(...message.split('\n'));
    process.exitCode = EXIT[kind];
  }
}
// Idle connections would keep the process for seconds more.
await Promise.all(
  [process.stdout, process.stderr].map((stream) => new Promise((resolve) => stream.write('', resolve))),
);
process.exit();
