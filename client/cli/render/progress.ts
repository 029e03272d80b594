// A run as it happens: one screen that is redrawn on a terminal, and a line for each change in a pipe.
import { createLogUpdate } from 'log-update';
import { SECOND, timestamp } from '../../../core/duration.js';
import type { Wait } from '../../../core/run/request.js';
import { describeCounts } from '../../../core/run/state.js';
import { listSome } from '../../../core/text.js';
import { noWorker } from '../../failures.js';
import { type ClusterReport, isOver, type RunStatus } from '../../status.js';
import type { Options } from '../flags.js';
import { format } from '../output.js';
import { describeNode, renderNext, renderStatus } from './status.js';
import { hasLasted, renderStepWait, renderWait } from './time.js';

export interface ProgressView {
  isLive?: true;
  update(status: RunStatus): void;
  /** A line that stays, above the live screen. */
  say(line: string): void;
  end(): void;
}

/** A fact about the run, printed when its key is first seen. */
type Fact = { key: string; text: string; at?: string };

/** A shorter wait is just a step taking its time. */
const WAIT_WORTH_A_LINE = 3 * SECOND;

export function progressView(options: Options): ProgressView {
  const stream = options.output === 'json' ? process.stderr : process.stdout;
  return stream.isTTY ? liveScreen(stream, options) : plainLines(stream, options);
}

function liveScreen(stream: NodeJS.WriteStream, options: Options): ProgressView {
  const draw = createLogUpdate(stream, { showCursor: true });
  const keep = (text: string) => {
    draw.clear();
    stream.write(text);
  };
  return {
    isLive: true,
    // The live screen is cut to the terminal's height; the last word must be whole.
    update: (status) => (isOver(status) ? keep : draw)(format(renderStatus(status, options), stream)),
    say: (line) => keep(format([line], stream)),
    end: () => draw.done(),
  };
}

function plainLines(stream: NodeJS.WriteStream, options: Options): ProgressView {
  const seen = new Set<string>();
  const write = (text: string, at = timestamp()) => stream.write(format([`${at.slice(0, 19)}Z  ${text}`], stream));
  return {
    update(status) {
      for (const { key, text, at } of factsOf(status)) {
        if (!seen.has(key)) write(text, at);
        seen.add(key);
      }
      if (isOver(status)) stream.write(format(renderNext(status, options), stream));
    },
    say: write,
    end() {},
  };
}

function factsOf(status: RunStatus): Fact[] {
  const { id, state, counts, message = '' } = status;
  const ending = { key: state, text: `${id}  ${state}  ${describeCounts(counts)}. ${message}` };
  return [
    ...status.stages.flatMap((stage) => [
      ...status.approvals
        .filter((approval) => approval.stage === stage.name)
        .map(({ by, at }) => fact(`stage ${stage.name}  approved by ${by.name}`, at)),
      ...stage.clusters.flatMap(clusterFacts),
      ...waitFacts(`stage ${stage.name}`, stage.wait),
    ]),
    ...waitFacts('paused', status.pause),
    ...status.unattended.map((queue) => fact(noWorker(queue).message)),
    ...(state === 'running' || state === 'paused' ? [] : [ending]),
  ];
}

function clusterFacts({ name: cluster, nodes, wait, newcomers = [] }: ClusterReport): Fact[] {
  const ofNodes = nodes.flatMap((node) => {
    const subject = `${cluster}  ${node.name}`;
    const attempt = node.record?.id ?? subject;
    const steps = (node.record?.steps ?? []).map(({ name, startedAt }, index) => ({
      key: `${attempt} ${index}`,
      text: `${subject}  ${name}`,
      at: startedAt,
    }));
    if (node.state === 'working') return [...steps, ...stepWaitFacts(subject, node.wait)];
    return [...steps, { key: attempt, text: `${subject}  ${node.state}  ${describeNode(node)}`, at: node.since }];
  });
  return [
    ...ofNodes.sort((a, b) => (a.at ?? '~').localeCompare(b.at ?? '~')),
    ...waitFacts(cluster, wait),
    ...(newcomers.length > 0 ? [fact(`${cluster}  joined meanwhile, and not maintained: ${listSome(newcomers)}`)] : []),
  ];
}

function waitFacts(subject: string, wait: Wait | undefined): Fact[] {
  if (!wait) return [];
  const advice = wait.next && !wait.next.startsWith('Nothing') ? `. ${wait.next}` : '';
  return [waitFact(subject, wait, renderWait(wait) + advice)];
}

function stepWaitFacts(subject: string, wait: Wait | undefined): Fact[] {
  return wait && hasLasted(wait, WAIT_WORTH_A_LINE) ? [waitFact(subject, wait, renderStepWait(wait))] : [];
}

function waitFact(subject: string, { since, on }: Wait, text: string): Fact {
  return { key: `${subject} ${since} ${on}`, text: `${subject}  ${text}`, at: timestamp() };
}

function fact(text: string, at?: string): Fact {
  return { key: text, text, at };
}
