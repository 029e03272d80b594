import { UsageError } from '../../../core/errors.js';
import { hasCriteria } from '../../../core/report/nodes.js';
import { reportOn } from '../../report/fleet.js';
import { loadScope } from '../../scope.js';
import { hasTemporal, withSession } from '../../session.js';
import { EXIT, type ExitCode } from '../exit.js';
import { withRun } from '../find-run.js';
import { show, warnOfFailures } from '../output.js';
import { fleetCsv, fleetPage, fleetTable } from '../render/report/fleet.js';
import { runCsv, runPage, runTable } from '../render/report/run.js';
import { type RunOptions, selectionIn, workFor } from '../request.js';

type Format = 'text' | 'json' | 'csv' | 'html';

interface Forms<Report> {
  text(report: Report): string[];
  csv(report: Report): string;
  html(report: Report): string;
}

export function report(run: string | undefined, options: RunOptions): Promise<ExitCode> {
  return run === undefined ? reportFleet(options) : reportRun(run, options);
}

async function reportFleet(options: RunOptions): Promise<ExitCode> {
  const scope = loadScope(options);
  const work = workFor(scope, options);
  const roll = await (await import('../../clusters/roll-call.js')).rollCallHere(scope, work);
  const found = await (hasTemporal()
    ? withSession(({ slipway }) => reportOn(roll, work, slipway.client))
    : reportOn(roll, work));
  write(options.output, found, { text: fleetTable, csv: fleetCsv, html: fleetPage });
  return warnOfFailures(roll.failures, 'Its nodes are not in the report') || (found.isClear ? EXIT.done : EXIT.blocked);
}

async function reportRun(typed: string, options: RunOptions): Promise<ExitCode> {
  if (hasCriteria(selectionIn(options)) || options.cluster)
    throw new UsageError('A report is of one whole run, or of the nodes as they are now. Give the run or the flags.');
  const found = await withRun(typed, options, ({ slipway }, { id }) => slipway.run(id).report());
  write(options.output, found, { text: runTable, csv: runCsv, html: runPage });
  return EXIT.done;
}

function write<Report extends object>(output: Format | undefined, found: Report, forms: Forms<Report>): void {
  if (output === 'csv' || output === 'html') process.stdout.write(forms[output](found));
  else show({ output }, found, () => forms.text(found));
}
