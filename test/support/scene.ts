// A fleet on the shared servers, with the ways in which a test can drive it: the library, a worker, or the CLI.
import { randomBytes } from 'node:crypto';
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';
import { stringify } from 'yaml';
import { renderStatus } from '../../client/cli/render/status.js';
import { Slipway } from '../../client/slipway.js';
import { nodesOf, type RunStatus } from '../../client/status.js';
import type { RunRequest } from '../../core/run/request.js';
import type { SandboxCluster } from '../../sandbox/cluster.js';
import { followFleetFile, readFleetFile } from '../../worker/fleet-file.js';
import { findProgram } from '../../worker/programs/find.js';
import { ensureSearchAttributes } from '../../worker/search-attributes.js';
import { startWorkers, type WorkerOptions } from '../../worker/workers.js';
import { startCli } from './cli.js';
import { eventually } from './eventually.js';
import type { TestTemporal } from './temporal.js';

export const BY = { by: { name: 'tester', authenticated: false } };

export interface SceneOptions {
  temporal: TestTemporal;
  /** By their names in the fleet. Each has the sandbox's command provider, unless `file` says otherwise. */
  clusters: Record<string, SandboxCluster>;
  /** The rest of the fleet file. Its `clusters` are laid over the defaults. */
  file?: { clusters?: Record<string, object> } & Record<string, unknown>;
  /** For workers, such as a simulated cloud's. */
  env?: Record<string, string>;
}

export type Scene = ReturnType<typeof createScene>;

export function createScene({ temporal, clusters, file = {}, env = {} }: SceneOptions) {
  const name = `fleet-${randomBytes(3).toString('hex')}`;
  const folder = mkdtempSync(join(tmpdir(), 'slipway-test-'));
  onTestFinished(() => rmSync(folder, { recursive: true, force: true }));
  const path = join(folder, 'slipway.yaml');
  const slipway = new Slipway(temporal.client);
  const logged: (Record<string, unknown> & { msg: string })[] = [];
  const keep = (fields: object, msg: string) => void logged.push({ ...fields, msg });

  function rewrite(content: NonNullable<SceneOptions['file']>) {
    const entries = Object.entries(clusters).map(([id, cluster]) => {
      const { kubeconfig, context } = cluster;
      return [id, { kubeconfig, context, provider: cluster.commandProvider(), ...content.clusters?.[id] }];
    });
    writeFileSync(path, stringify({ version: 1, name, ...content, clusters: Object.fromEntries(entries) }));
  }
  rewrite(file);

  /** A worker in this process, stopped after the test. */
  async function worker(options: Partial<WorkerOptions> = {}) {
    const log = { info: keep, warn: keep };
    const workers = await startWorkers({
      temporal: { connection: { address: temporal.address }, namespace: 'default' },
      client: temporal.client,
      fleet: followFleetFile(path, readFleetFile(path), log),
      env,
      log,
      standing: true,
      ...options,
    });
    onTestFinished(workers.stop);
    return workers;
  }

  async function start(request: Partial<RunRequest> = {}) {
    await ensureSearchAttributes(temporal.client);
    return slipway.runs.start({
      kind: 'rollout',
      fleet: name,
      selection: {},
      overrides: [],
      requestedBy: BY.by,
      ...request,
    });
  }

  const startMaintaining = (nodes: string[], request: Partial<RunRequest> = {}) =>
    start({ kind: 'maintain', clusters: Object.keys(clusters).slice(0, 1), selection: { nodes }, ...request });

  /** The CLI, in the fleet file's folder, against the shared Temporal server. */
  const spawn = (args: string[], more: Record<string, string> = {}) =>
    startCli(args, { cwd: folder, env: { TEMPORAL_ADDRESS: temporal.address, ...env, ...more } });

  return {
    ...{ name, folder, path, slipway, logged, rewrite, worker, start, startMaintaining, spawn },
    cli: (...args: string[]) => spawn(args).finished,
    result: (run: string) => slipway.runs.result(run),
    maintain: async (...nodes: string[]) => slipway.runs.result(await startMaintaining(nodes)),
    rollout: async (request?: Partial<RunRequest>) => slipway.runs.result(await start(request)),
    /** A worker in a process of its own, which a test can kill. */
    async workerProcess() {
      const process = spawn(['worker']);
      await process.says(/Worker started/);
      return process;
    },
    /** The environment in which the CLI uses an embedded server of its own. */
    async embedded() {
      return {
        TEMPORAL_ADDRESS: '',
        SLIPWAY_STATE_DIR: join(folder, 'state'),
        SLIPWAY_BIN_DIR: dirname(await findProgram('temporal')),
      };
    },
    /** Waits until the run's status meets the condition, and returns that status. */
    async until(run: string, condition: (status: RunStatus) => unknown, timeout = 60_000) {
      let last: RunStatus | undefined;
      const check = async () => {
        last = await slipway.runs.status(run);
        return condition(last) ? last : undefined;
      };
      // A reading costs several calls, and the servers share the cores.
      return eventually(check, { timeout, pause: 150 }).catch(() => {
        throw new Error(`${run} never met ${condition}. It stood at:\n${renderStatus(last as RunStatus).join('\n')}`);
      });
    },
  };
}

export function nodeIn(status: RunStatus, name: string) {
  return nodesOf(status).find((node) => node.name === name);
}

/** Each node's state, by name. */
export function statesOf(status: RunStatus) {
  return Object.fromEntries(nodesOf(status).map(({ name, state }) => [name, state]));
}
