import { once } from 'node:events';
import { EXIT, type ExitCode } from '../exit.js';
import { loadScope, requireFleetFile } from '../fleet.js';
import type { FleetOptions } from '../options.js';
import { requireFileForOutside, withSession } from '../session.js';

export function worker(options: FleetOptions): Promise<ExitCode> {
  const scope = loadScope(options);
  if (scope.path === undefined && options.context === undefined) requireFleetFile(options);
  requireFileForOutside(scope);
  return withSession(async ({ serve, temporal, uiUrl }) => {
    const signalled = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
    const { log, finished, stop } = await serve(scope, { standing: true });
    log.info(
      { fleet: scope.fleet.name, clusters: scope.clusters, temporal: temporal.connection.address, uiUrl },
      'Worker started',
    );
    await Promise.race([signalled, finished]);
    await stop();
    log.info({}, 'Worker stopped; its runs go on when a worker returns');
    return EXIT.done;
  });
}
