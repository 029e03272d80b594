import type { ExitCode } from '../exit.js';
import { loadScope, requireFleetFile } from '../fleet.js';
import type { RunOptions } from '../options.js';
import { requestFor } from '../request.js';
import { startRun } from '../start.js';

export function rollout(options: RunOptions): Promise<ExitCode> {
  const scope = loadScope(options);
  // Run in the wrong folder, it must not turn on whatever cluster kubectl last used.
  if (scope.path === undefined && options.context === undefined) requireFleetFile(options);
  return startRun(requestFor('rollout', scope, options), scope, options);
}
