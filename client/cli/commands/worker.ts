import { once } from 'node:events';
import { serveEndpoints } from '../../../worker/endpoints.js';
import type { Workers } from '../../../worker/workers.js';
import { type FleetOptions, loadChosenScope } from '../../scope.js';
import { requireFileForOutside, withSession } from '../../session.js';

export async function worker(options: FleetOptions): Promise<void> {
  const scope = loadChosenScope(options);
  requireFileForOutside(scope);

  // Before any work is taken, so that a bad address interrupts none.
  let started: Workers | undefined;
  const { SLIPWAY_LISTEN: address } = process.env;
  const endpoints = address ? await serveEndpoints(address, () => started) : undefined;

  return withSession(async ({ serve, temporal, uiUrl }) => {
    const signalled = Promise.race([once(process, 'SIGTERM'), once(process, 'SIGINT')]);
    const workers = await serve(scope, { standing: true });
    started = workers;
    const { log } = workers;
    const where = { temporal: temporal.connection.address, uiUrl, port: endpoints?.port };
    log.info({ fleet: scope.fleet.name, clusters: scope.clusters, ...where }, 'Worker started');
    await Promise.race([signalled, workers.finished]);
    log.info({}, 'Worker stopping; a reboot call that is under way is completed first');
    await workers.stop();
    log.info({}, 'Worker stopped; its runs go on when a worker returns');
  }).finally(endpoints?.close);
}
