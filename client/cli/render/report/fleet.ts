// The fleet's report, as a table, for a spreadsheet, and as a page.
import { formatDuration } from '../../../../core/duration.js';
import { type FleetReport, hasCriteria, type ReportedNode } from '../../../../core/report/nodes.js';
import { CRITERION_ROWS, type Selection } from '../../../../core/selection.js';
import { count, listSome } from '../../../../core/text.js';
import { listing } from '../../output.js';
import { clock } from '../time.js';
import { csv } from './csv.js';
import { aside, type Content, facts, html, page, section, term, time, toned, toneOf } from './html.js';

export function fleetTable(report: FleetReport): string[] {
  const rows = report.nodes.map((node) => {
    const { cluster, name, kernel, last, why } = node;
    const past = last ? [last.outcome, clock(last.finishedAt ?? last.startedAt), last.run] : ['-', '-', '-'];
    return [cluster, name, kernel ?? 'unknown', dueWord(node, report), ...past, why ?? last?.reason ?? ''];
  });
  const heading = ['CLUSTER', 'NODE', 'KERNEL', 'DUE', 'LAST', 'WHEN', 'RUN', 'NOTE'];
  return [...listing(heading, rows, 'There is no node.'), '', verdictOf(report)];
}

export function fleetCsv({ nodes }: FleetReport): string {
  const heading = ['cluster', 'name', 'kernel', 'due', 'why', 'osImage', 'ready', 'rebootedAt'];
  const ofLast = ['run', 'outcome', 'finishedAt', 'reason', 'requestedBy'] as const;
  const rows = nodes.map(({ cluster, name, kernel, due, why, outside, osImage, ready, rebootedAt, last }) => [
    ...[cluster, name, kernel, due ?? 'unknown', outside ? 'Not selected.' : why, osImage, ready, rebootedAt],
    ...ofLast.map((field) => last?.[field]),
  ]);
  return csv([...heading, ...ofLast], rows);
}

export function fleetPage(report: FleetReport): string {
  const { fleet, at, selection, clusters, nodes, isClear } = report;
  const heading = ['Node', 'Kernel', 'Due', 'Last reboot', 'Last maintenance', 'Reason and run'];
  const rowOf = (node: ReportedNode) => nodeRow(node, report);
  const open = nodes.filter(({ due }) => due !== false);
  const clusterRows = clusters.map(({ name, problem, ...tally }) =>
    problem === undefined
      ? [name, tally.nodes, tally.due, tally.unjudged, kernelsOf(nodes.filter(({ cluster }) => cluster === name))]
      : [name, '?', '?', '?', [toned('bad', 'It did not answer.'), aside(problem)]],
  );
  const tone = !isClear ? 'bad' : hasCriteria(selection) ? 'good' : 'quiet';
  return page(`Nodes of fleet ${fleet}`, [
    html`<p class="verdict ${tone}">${verdictOf(report)}</p>\n`,
    facts([
      ['Taken', [time(at), ' UTC']],
      ['Due means', hasCriteria(selection) && describeSelection(selection)],
    ]),
    section('Clusters', ['Cluster', 'Nodes', 'Due', 'Cannot be judged', 'Kernels'], clusterRows),
    section('Due, or not judged', heading, open.map(rowOf)),
    clusters.map(({ name }) => {
      const rest = nodes.filter(({ cluster, due }) => cluster === name && due === false);
      return section(`${name}: ${hasCriteria(selection) ? 'not due' : 'nodes'}`, heading, rest.map(rowOf));
    }),
    html`<footer>Made by slipway report. Times are UTC. Each kernel is what the node's kubelet last reported. Reboots and
maintenance are those by Slipway that Temporal still keeps, and names are as the callers gave them.</footer>`,
  ]);
}

/** As it would be typed. */
export function describeSelection(selection: Selection): string {
  const flags = CRITERION_ROWS.flatMap(([key, { flag, chooses }]) => {
    const value: unknown = selection[key];
    if (value === undefined) return [];
    const name = /--[\w-]+/.exec(flag)?.[0] ?? chooses;
    if (Array.isArray(value)) return `${name} ${listSome(value, 10)}`;
    return value === true ? name : `${name} ${typeof value === 'number' ? formatDuration(value) : value}`;
  });
  return flags.join(' ') || 'every node';
}

function verdictOf({ counts, clusters, selection, nodes }: FleetReport): string {
  const silent = clusters.flatMap(({ name, problem }) => (problem === undefined ? [] : name));
  const outside = nodes.filter((node) => node.outside).length;
  const all = count(counts.nodes - outside, 'node');
  const due = counts.due > 0 ? `${counts.due} of ${all} ${counts.due === 1 ? 'is' : 'are'} due.` : undefined;
  const none = `None of ${all} is ${counts.unjudged > 0 ? 'known to be ' : ''}due.`;
  return [
    silent.length > 0 && `Incomplete: ${listSome(silent)} did not answer.`,
    hasCriteria(selection) ? (due ?? none) : `${all}. With no condition, such as --kernel-older-than, none was judged.`,
    counts.unjudged > 0 && `${counts.unjudged} cannot be judged.`,
    outside > 0 && `${outside} more ${outside === 1 ? 'was' : 'were'} not selected.`,
  ]
    .filter(Boolean)
    .join(' ');
}

function dueWord({ due, outside }: ReportedNode, { selection }: FleetReport): string {
  if (outside) return 'not selected';
  if (!hasCriteria(selection)) return '-';
  return due === null ? 'cannot be judged' : due ? 'yes' : 'no';
}

function nodeRow(node: ReportedNode, report: FleetReport): Content[] {
  const { cluster, name, ready, kernel, osImage, due, why, rebootedAt, last } = node;
  const tone = due === null ? 'doubt' : due ? 'bad' : 'quiet';
  const action = last && last.action !== 'reboot' && ` (${last.action})`;
  return [
    [term(name), aside(ready ? cluster : `${cluster}, not ready`)],
    [term(kernel ?? 'unknown'), aside(osImage)],
    [toned(tone, dueWord(node, report)), aside(why?.replace('It cannot be judged. ', ''))],
    time(rebootedAt) ?? toned('quiet', '-'),
    last
      ? [
          [toned(toneOf(last.outcome), last.outcome), action, ' ', time(last.finishedAt ?? last.startedAt)],
          aside(last.outcome === 'done' ? `asked by ${last.requestedBy}` : last.message),
        ]
      : toned('quiet', 'none on record'),
    last && [last.reason, aside(last.run)],
  ];
}

function kernelsOf(nodes: ReportedNode[]): Content {
  const amounts = new Map<string, number>();
  for (const { kernel } of nodes) amounts.set(kernel ?? 'unknown', (amounts.get(kernel ?? 'unknown') ?? 0) + 1);
  return [...amounts]
    .sort(([, a], [, b]) => b - a)
    .map(([kernel, amount]) => html`<div>${kernel} ${toned('quiet', `on ${amount}`)}</div>`);
}
