import type { ExitCode } from '../exit.js';
import { loadScope, onlyCluster } from '../fleet.js';
import type { RunOptions } from '../options.js';
import { requestFor } from '../request.js';
import { startRun } from '../start.js';

export function maintain(nodes: string[], options: RunOptions): Promise<ExitCode> {
  const scope = loadScope(options);
  onlyCluster(scope);
  return startRun(requestFor('maintain', scope, { ...options, node: nodes }), scope, options);
}
