import { setTimeout as sleep } from 'node:timers/promises';
import { createLogUpdate } from 'log-update';
import { SECOND } from '../../../core/duration.js';
import { fleetQueue } from '../../../core/run/names.js';
import { describeRequest } from '../../../core/run/request.js';
import type { GuardStatus } from '../../memory.js';
import type { RunSummary, Runs } from '../../runs.js';
import { isOver } from '../../status.js';
import { EXIT, type ExitCode } from '../exit.js';
import { fleetNameOf, withRun } from '../find-run.js';
import { followRun } from '../follow.js';
import type { FleetOptions, OutputOptions } from '../options.js';
import { format, show, table } from '../output.js';
import { renderGuard } from '../render/memory.js';
import { renderStatus } from '../render/status.js';
import { clock } from '../render/time.js';
import { hasTemporal, isAttended, withSession } from '../session.js';

type Options = FleetOptions & OutputOptions & { watch?: boolean };

/** Never starts a worker, which would resume whatever run is waiting for one. */
export async function status(typed: string | undefined, options: Options): Promise<ExitCode> {
  if (typed === undefined) return listRuns(options);
  return withRun(typed, options, async (session, run) => {
    if (options.watch) return followRun(session, run.id, { ...options, onInterrupt: 'detach' });
    const isStalled = !isOver(run) && run.unattended.length === 0 && !isAttended(run.request.fleet, []);
    if (isStalled) run.unattended.push(fleetQueue(run.request.fleet));
    show(options, run, () => renderStatus(run));
    return EXIT.done;
  });
}

async function listRuns(options: Options): Promise<ExitCode> {
  const fleet = fleetNameOf(options);
  if (!hasTemporal()) {
    show(options, { runs: [], memoryGuards: [] }, () => ['No runs yet.']);
    return EXIT.done;
  }
  return withSession(async ({ slipway }) => {
    const { runs } = slipway;
    const read = () => Promise.all([runs.list(fleet), slipway.memoryGuards(fleet)]);
    const draw = createLogUpdate(process.stdout, { showCursor: true });
    let shown = '';
    while (options.watch && options.output !== 'json') {
      const screen = format(await overview(runs, ...(await read())), process.stdout);
      if (process.stdout.isTTY) draw(screen);
      else if (screen !== shown) process.stdout.write(screen);
      shown = screen;
      await sleep(2 * SECOND);
    }
    const [all, memoryGuards] = await read();
    const lines = options.output === 'json' ? [] : await overview(runs, all, memoryGuards);
    show(options, { runs: all, memoryGuards }, () => lines);
    return EXIT.done;
  });
}

async function overview(runs: Runs, all: RunSummary[], guards: GuardStatus[]): Promise<string[]> {
  return [...(await renderRuns(runs, all)), ...guards.flatMap((guard) => ['', ...renderGuard(guard)])];
}

/** The list, and in full each run that somebody may have been woken for. */
async function renderRuns(runs: Runs, all: RunSummary[]): Promise<string[]> {
  if (all.length === 0) return ['No runs yet.'];
  const rows = all.map(({ id, state, startedAt, request }) => [id, state, clock(startedAt), describeRequest(request)]);
  const details = await Promise.all(
    all.filter((run, index) => !isOver(run) || (index === 0 && run.state !== 'done')).map(({ id }) => runs.status(id)),
  );
  return [
    ...table([['RUN', 'STATE', 'STARTED', 'WHAT'], ...rows]),
    ...details.flatMap((run) => ['', ...renderStatus(run)]),
  ];
}
