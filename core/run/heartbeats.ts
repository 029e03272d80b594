// How often an activity must show that it is alive. Temporal Cloud bills each heartbeat, so a long wait sends few.
import { HOUR, MINUTE, type Millis, SECOND } from '../duration.js';
import type { Wait } from './request.js';

/** A step's heartbeat time-out: another worker takes over this soon. */
export const STEP_TIMEOUT: Millis = 10 * SECOND;

/**
 * That of a vigil: an activity that only waits, perhaps for weeks. The time-out is a last resort, since the workers
 * themselves take over the vigils of one that has gone.
 */
export const VIGIL_TIMEOUT: Millis = HOUR;

/** The failure with which a step asks to go on as a vigil. */
export const LENGTHY = 'Lengthy';

/** The steps that change nothing while they wait, and so can start again as a vigil. */
export const MAY_BECOME_VIGIL: string[] = ['check', 'takePlace', 'placeOrLead'];

/** A worker that is alive renews its polls every minute. Temporal lists one that does not for five. */
const GONE_AFTER = 90 * SECOND;
const LENGTHY_AFTER = 10 * SECOND;
const NEARLY_OVER = 10 * MINUTE;
const BRISK_FOR = 30 * SECOND;
const NEWS_IN_A_ROW = 10;
const NEWS_EVERY = 15 * MINUTE;

export function isVigil(timeout: Millis | undefined): boolean {
  return (timeout ?? 0) > STEP_TIMEOUT;
}

/** A soak that loses its worker loses the time since its last heartbeat, so that time is a small part of the whole. */
export function soakTimeout(soak: Millis): Millis {
  return soak < 2 * MINUTE ? STEP_TIMEOUT : Math.min(5 * MINUTE, Math.max(MINUTE, soak / 4));
}

export function isLengthy(wait: Wait | undefined, now: number): wait is Wait {
  if (!wait || now - Date.parse(wait.since) < LENGTHY_AFTER) return false;
  return wait.until === undefined || Date.parse(wait.until) - now > NEARLY_OVER;
}

/** When each worker that Temporal lists last polled, by Temporal's clock. */
export type Polls = Map<string, number>;

/** The workers that have fallen silent between two looks, or that Temporal has forgotten, as it does when it restarts. */
export function newlyGone(before: Polls, now: Polls): string[] {
  // The latest poll stands for Temporal's clock, as ours may differ.
  const isAlive = (worker: string, polls: Polls) =>
    polls.has(worker) && Math.max(...polls.values()) - (polls.get(worker) ?? 0) <= GONE_AFTER;
  const listed = new Set([...before.keys(), ...now.keys()]);
  return [...listed].filter((worker) => !isAlive(worker, now) && (isAlive(worker, before) || !before.has(worker)));
}

/** Decides, second by second, whether one attempt of an activity sends a heartbeat. */
export class HeartbeatPace {
  readonly #timeout: Millis;
  readonly #began: number;
  #sentAt: number;
  #told = '';
  /** News is sent at once while this lies in the past, and each piece moves it on. So a flapping wait is bounded too. */
  #newsAt = -Infinity;

  constructor(timeout: Millis, now: number) {
    this.#timeout = timeout;
    this.#began = now;
    this.#sentAt = now;
  }

  isDue(wait: Wait | undefined, now: number): boolean {
    const telling = wait ? `${wait.on} ${wait.until}` : '';
    if (!this.#isRoutine(now) && !(telling !== this.#told && this.#takeNews(now))) return false;
    this.#sentAt = now;
    this.#told = telling;
    return true;
  }

  #isRoutine(now: number): boolean {
    if (isVigil(this.#timeout)) return now - this.#sentAt >= 0.75 * this.#timeout;
    return now - this.#began < BRISK_FOR || now - this.#sentAt >= 0.4 * this.#timeout;
  }

  #takeNews(now: number): boolean {
    if (!isVigil(this.#timeout)) return true;
    if (now < this.#newsAt) return false;
    this.#newsAt = Math.max(this.#newsAt, now - (NEWS_IN_A_ROW - 1) * NEWS_EVERY) + NEWS_EVERY;
    return true;
  }
}
