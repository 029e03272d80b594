// What every scenario works with: a scratch folder, a Temporal server, clusters, traffic and the real CLI.
import { renameSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { stringify } from 'yaml';
import * as z from 'zod';
import { PermanentError } from '../../core/errors.js';
import { SEARCH_ATTRIBUTES } from '../../core/run/names.js';
import { findProgram } from '../../worker/programs/find.js';
import { type RunningProcess, startProcess } from '../../worker/programs/process.js';
import { startTemporalServer } from '../../worker/temporal-server.js';
import type { Balancer } from '../balancer.js';
import { type SandboxCluster, startCluster } from '../cluster.js';
import { scratchFolder } from '../scratch.js';
import { startTraffic, type Traffic, type TrafficCounts } from '../traffic.js';
import { waitFor } from '../wait.js';
import { writeLauncher } from './launcher.js';
import type { RunView, Screen } from './screen.js';

const PROGRAMS = ['temporal', 'etcd', 'kube-apiserver', 'kube-controller-manager', 'kube-scheduler'] as const;
/** Slow enough to watch. */
const TIMINGS = { podStart: 100, podStop: 100, boot: 600 };
const REQUEST_PAUSE = 50;

export class Demo {
  readonly screen: Screen;
  readonly clusters: SandboxCluster[] = [];
  /** By cluster. */
  readonly traffic: Map<string, Traffic> = new Map();
  /** The whole environment of the CLI and its workers. A simulated cloud adds its own. */
  readonly env: Record<string, string> = {
    SLIPWAY_USER: 'demo',
    AWS_EC2_METADATA_DISABLED: 'true',
    AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential',
  };
  /** These three are known after `open`. */
  folder = '';
  uiUrl = '';
  startedAt = 0;
  readonly #cli: string;
  readonly #cleanups: (() => Promise<unknown>)[] = [];
  #address = '';
  #launcher = '';
  #isClosed = false;

  /** `cli` is the path of the built CLI. */
  constructor(cli: string, screen: Screen) {
    this.#cli = cli;
    this.screen = screen;
  }

  async open(): Promise<void> {
    for (const name of PROGRAMS) await findProgram(name);
    this.startedAt = Date.now();
    this.folder = (await this.own(scratchFolder, (folder) => folder.remove())).path;
    // Temporal's dev server keeps a file in the home folder that it inherits.
    Object.assign(process.env, { HOME: this.folder, XDG_CONFIG_HOME: this.folder });
    const options = { ui: true, searchAttributes: Object.values(SEARCH_ATTRIBUTES) };
    const { address, uiUrl = '' } = await this.own(
      () => startTemporalServer(options),
      (server) => server.stop(),
    );
    this.#address = address;
    this.uiUrl = uiUrl;
    Object.assign(this.env, {
      HOME: this.folder,
      SLIPWAY_STATE_DIR: join(this.folder, 'state'),
      TEMPORAL_ADDRESS: address,
    });
  }

  /** Starts something that `close` will stop, even if it is still starting by then. */
  async own<T>(start: () => T | Promise<T>, stop: (thing: T) => unknown): Promise<T> {
    if (this.#isClosed) throw new PermanentError('The demo has ended.');
    const starting = Promise.resolve(start());
    this.#cleanups.push(() => starting.then(stop));
    return starting;
  }

  async addCluster(name: string): Promise<SandboxCluster> {
    const cluster = await this.own(
      () => startCluster({ name, timings: TIMINGS }),
      (started) => started.stop(),
    );
    this.clusters.push(cluster);
    return cluster;
  }

  /** Sends requests from the moment when every target is healthy. */
  async sendTraffic(cluster: SandboxCluster, balancer: Balancer): Promise<void> {
    await waitFor(
      `the balancer of ${cluster.name} to be healthy`,
      async () => ({ status: balancer.members() }),
      ({ status }) => status.filter(({ state }) => state === 'healthy').length === cluster.machines.list().length,
    );
    const start = () => startTraffic(balancer.url, REQUEST_PAUSE);
    this.traffic.set(cluster.name, await this.own(start, (traffic) => traffic.stop()));
  }

  requests(): TrafficCounts {
    const sum = (key: keyof TrafficCounts) =>
      [...this.traffic.values()].reduce((total, { counts }) => total + counts[key], 0);
    return { sent: sum('sent'), failed: sum('failed') };
  }

  /** Call it once the clouds have been started, and again to change the file under a running worker. */
  writeFleet(content: object): void {
    const path = join(this.folder, 'slipway.yaml');
    writeFileSync(`${path}.new`, stringify({ version: 1, name: 'demo', ...content }, { aliasDuplicateObjects: false }));
    renameSync(`${path}.new`, path);
    this.#launcher ||= writeLauncher(this.folder, this.#cli, this.env);
  }

  async startWorker(): Promise<RunningProcess> {
    this.screen.command('slipway worker &');
    const worker = await this.#spawn(['worker']);
    await worker.ready(() => worker.log().includes('Worker started'));
    return worker;
  }

  /** Runs a command for all to see. Any other exit code than the expected one ends the demo. */
  async slipway(args: string[], expected = 0): Promise<string> {
    const line = `slipway ${args.join(' ')}`;
    this.screen.command(line);
    const child = await this.#spawn(args);
    const code = await child.exited;
    this.screen.output(child.log());
    if (code !== expected) throw new PermanentError(`${line} ended with ${code}, and the demo expected ${expected}.`);
    return child.log();
  }

  /** Starts `rollout` or `maintain`, and returns the run's ID. */
  async startRun(...args: string[]): Promise<string> {
    const output = await this.slipway([...args, '--yes', '--detach']);
    return z.string().parse(/^demo\/\S+$/m.exec(output)?.[0]);
  }

  /** Shows a run until it ends or pauses, since nobody is there to resume it. */
  async follow(run: string, react?: (view: RunView) => Promise<void>): Promise<RunView> {
    let last: RunView = { id: run, state: 'running', approvals: [], stages: [] };
    for await (last of this.screen.follow(this.#address, run, () => this.requests())) {
      if (last.state === 'paused') break;
      await react?.(last);
    }
    return last;
  }

  async close(): Promise<void> {
    this.#isClosed = true;
    for (const cleanup of this.#cleanups.splice(0).reverse()) await cleanup().catch(() => {});
  }

  #spawn(args: string[]): Promise<RunningProcess> {
    return this.own(
      () => startProcess(this.#launcher, args, { env: { PATH: process.env.PATH } }),
      (child) => child.stop(0),
    );
  }
}
