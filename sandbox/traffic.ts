import { Agent, get } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { type Millis, SECOND } from '../core/duration.js';

export interface TrafficCounts {
  sent: number;
  failed: number;
}

export interface Traffic {
  /** Requests that have had their answer, and how many of them were not a 200. */
  readonly counts: Readonly<TrafficCounts>;
  /** The first few failures, with their times in milliseconds since the epoch. */
  readonly failures: readonly { at: number; cause: string }[];
  stop(): Promise<TrafficCounts>;
}

const FAILURES_KEPT = 100;

/** One client that sends a request, waits for its answer, and pauses. A slow server therefore never piles up work. */
export function startTraffic(url: string, pause: Millis = 40, timeout: Millis = 15 * SECOND): Traffic {
  const agent = new Agent();
  const counts = { sent: 0, failed: 0 };
  const failures: { at: number; cause: string }[] = [];
  let running = true;

  async function run(): Promise<void> {
    while (running) {
      const cause = await failureOf(url, agent, timeout);
      counts.sent++;
      if (cause !== undefined && counts.failed++ < FAILURES_KEPT) failures.push({ at: Date.now(), cause });
      await sleep(pause);
    }
  }

  const finished = run();
  return {
    counts,
    failures,
    async stop() {
      running = false;
      await finished;
      return { ...counts };
    },
  };
}

function failureOf(url: string, agent: Agent, timeout: Millis): Promise<string | undefined> {
  return new Promise((resolve) => {
    const outgoing = get(url, { agent, timeout }, (answer) => {
      let body = '';
      answer.on('data', (chunk) => {
        body += chunk;
      });
      answer.on('error', (error) => resolve(error.message));
      answer.on('end', () => resolve(answer.statusCode === 200 ? undefined : `${answer.statusCode} ${body}`.trim()));
    });
    outgoing.on('timeout', () => outgoing.destroy(new Error('no answer')));
    outgoing.on('error', (error) => resolve(error.message));
  });
}
