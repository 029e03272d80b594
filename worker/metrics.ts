// A standing worker's Prometheus metrics. They come from its activities and never from workflows, which replay.

import { setTimeout as sleep } from 'node:timers/promises';
import type { Context } from '@temporalio/activity';
import type { ActivityInterceptorsFactory } from '@temporalio/worker';
import { Counter, collectDefaultMetrics, Gauge, Histogram, Registry } from 'prom-client';
import { waitOf } from '../activities/bind.js';
import { SECOND } from '../core/duration.js';
import type { Place } from '../core/ledger.js';
import type { SlipwayEvent } from '../core/run/events.js';
import type { NodeRecord, Outcome } from '../core/run/node.js';
import type { Kube } from '../kubernetes/kube.js';

const OUTCOMES: Outcome[] = ['done', 'held', 'skipped', 'gone', 'aborted', 'quarantined', 'failed'];
const PLACE_STATES: Place['state'][] = ['working', 'held', 'quarantined', 'failed'];
/** From one API call to a slow machine's boot. */
const STEP_BUCKETS = [0.5, 2, 5, 15, 30, 60, 120, 300, 600, 1200, 1800, 3600];
const SAMPLE_EVERY = SECOND / 2;
/** One silent cluster must not cost the others their scrape. */
const LEDGER_PATIENCE = 3 * SECOND;

export class Metrics {
  readonly #links: Kube[];
  readonly #registry = new Registry();
  /** The activities that run now, each with its cluster. */
  readonly #running = new Map<Context, string>();
  readonly #sampling = setInterval(() => this.#sampleWaits(), SAMPLE_EVERY).unref();
  #sampledAt = performance.now();

  readonly #nodes = new Counter(this.#about('nodes_total', 'Attempts at a node that have ended', 'outcome'));
  readonly #steps = new Histogram({
    ...this.#about('step_duration_seconds', 'The steps of those attempts, retries included', 'step'),
    buckets: STEP_BUCKETS,
  });
  readonly #blocked = new Counter(this.#about('blocked_seconds_total', 'Time spent waiting', 'activity'));
  readonly #longestWait = new Gauge(this.#about('longest_wait_seconds', 'The oldest wait under way', 'activity'));
  readonly #places = new Gauge(this.#about('nodes_in_budget', 'Nodes that hold a place in the ledger', 'state'));
  readonly #readable = new Gauge(this.#about('ledger_readable', 'Whether this scrape could read the ledger'));

  constructor(fleet: string, links: Kube[]) {
    this.#links = links;
    this.#registry.setDefaultLabels({ fleet });
    collectDefaultMetrics({ register: this.#registry });
    // Prometheus sees no increase in a counter that first appears at 1.
    for (const { name: cluster } of links) for (const outcome of OUTCOMES) this.#nodes.inc({ cluster, outcome }, 0);
  }

  interceptorFor(cluster: string): ActivityInterceptorsFactory {
    return (context) => ({
      inbound: {
        execute: async (input, next) => {
          this.#running.set(context, cluster);
          const result = await next(input).finally(() => this.#running.delete(context));
          const event = context.info.activityType === 'emit' ? (input.args[0] as SlipwayEvent) : undefined;
          if (event?.type === 'node.finished' && event.record) this.#count(event.record);
          return result;
        },
      },
    });
  }

  async scrape(): Promise<string> {
    await Promise.all(this.#links.map((link) => this.#readLedger(link)));
    return this.#registry.metrics();
  }

  close(): void {
    clearInterval(this.#sampling);
  }

  #about(name: string, help: string, ...labels: string[]) {
    return { name: `slipway_${name}`, help, labelNames: ['cluster', ...labels], registers: [this.#registry] };
  }

  #count({ cluster, outcome, steps }: NodeRecord): void {
    this.#nodes.inc({ cluster, outcome });
    for (const { name: step, startedAt, finishedAt = startedAt } of steps) {
      this.#steps.observe({ cluster, step }, (Date.parse(finishedAt) - Date.parse(startedAt)) / SECOND);
    }
  }

  #sampleWaits(): void {
    const elapsed = performance.now() - this.#sampledAt;
    this.#sampledAt += elapsed;
    const waits = [...this.#running].flatMap(([context, cluster]) => {
      const wait = waitOf(context);
      const labels = { cluster, activity: context.info.activityType };
      return wait ? { labels, age: Date.now() - Date.parse(wait.since) } : [];
    });
    this.#longestWait.reset();
    // The oldest comes last, and so stands.
    for (const { labels, age } of waits.sort((one, other) => one.age - other.age)) {
      this.#blocked.inc(labels, elapsed / SECOND);
      this.#longestWait.set(labels, age / SECOND);
    }
  }

  /** While a ledger cannot be read its last figures stand, so that an outage does not silence an alert. */
  async #readLedger({ name: cluster, ledger }: Kube): Promise<void> {
    const giveUp = sleep(LEDGER_PATIENCE, undefined, { ref: false });
    const read = await Promise.race([ledger.read().catch(() => undefined), giveUp]);
    this.#readable.set({ cluster }, read ? 1 : 0);
    if (!read) return;
    for (const state of PLACE_STATES) {
      this.#places.set({ cluster, state }, Object.values(read.places).filter((place) => place.state === state).length);
    }
  }
}
