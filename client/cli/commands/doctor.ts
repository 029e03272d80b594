import { count } from '../../../core/text.js';
import { checkCluster } from '../../doctor/cluster.js';
import { checkEnvironment } from '../../doctor/environment.js';
import type { Finding } from '../../doctor/finding.js';
import { checkTemporal } from '../../doctor/temporal.js';
import { EXIT, type ExitCode } from '../exit.js';
import { loadScope } from '../fleet.js';
import type { FleetOptions, OutputOptions } from '../options.js';
import { show, table } from '../output.js';
import { wrap } from '../render/wrap.js';

const NARROWEST = 30;

export async function doctor(options: FleetOptions & OutputOptions): Promise<ExitCode> {
  const scope = loadScope(options);
  const [temporal, environment, clusters] = await Promise.all([
    checkTemporal(scope),
    checkEnvironment(scope.fleet, process.env),
    Promise.all(scope.clusters.map(async (name) => ({ name, findings: await checkCluster(scope.fleet, name) }))),
  ]);
  const all = [...temporal, ...environment, ...clusters.flatMap(({ findings }) => findings)];
  const code = exitCodeFor(all);
  show(options, { ok: code === EXIT.done, temporal, environment, clusters }, () => [
    ...renderSection('Temporal', temporal),
    ...renderSection('Hooks, gates and notifications', environment),
    ...clusters.flatMap(({ name, findings }) => renderSection(`Cluster ${name}`, findings)),
    summarize(all),
  ]);
  return code;
}

/** A bad setting comes first, as it may be why something cannot be reached. */
function exitCodeFor(findings: Finding[]): ExitCode {
  const failures = findings.filter(({ status }) => status === 'failed');
  if (failures.some(({ cause }) => cause === 'setting')) return EXIT.usage;
  if (failures.some(({ cause }) => cause === 'unreachable')) return EXIT.unreachable;
  return failures.length > 0 ? EXIT.failed : EXIT.done;
}

function renderSection(title: string, findings: Finding[]): string[] {
  const margin = `  warning  ${''.padEnd(Math.max(0, ...findings.map(({ check }) => check.length)))}  `.length;
  // In a pipe each text stays on one line, for grep.
  const { isTTY, columns } = process.stdout;
  const linesOf = (text: string) => (isTTY ? wrap(text, Math.max(NARROWEST, columns - margin)) : [text]);
  const rows = findings.flatMap(({ status, check, message, fix }) =>
    [...linesOf(message), ...(fix ? linesOf(`Fix: ${fix}`) : [])].map((line, index) =>
      index === 0 ? [status.padEnd('warning'.length), check, line] : ['', '', line],
    ),
  );
  return rows.length > 0 ? [title, ...table(rows, '  '), ''] : [];
}

function summarize(findings: Finding[]): string {
  const having = (status: Finding['status']) => findings.filter((finding) => finding.status === status).length;
  return `${having('ok')} ok, ${count(having('warning'), 'warning')}, ${having('failed')} failed.`;
}
