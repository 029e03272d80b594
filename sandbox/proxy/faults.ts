import { setTimeout as sleep } from 'node:timers/promises';
import type { Millis } from '../../core/duration.js';
import { deferred } from '../deferred.js';

export interface SeenRequest {
  method: string;
  /** With its query. */
  path: string;
  body: string;
}

/** Which requests a fault takes. A string matches as a substring. Of several faults, the oldest wins. */
export interface Match {
  method?: string;
  path?: string | RegExp;
  body?: string | RegExp;
  when?: (request: SeenRequest) => boolean;
  /** Lets this many matching requests pass first. */
  skip?: number;
  /** The default is 1 for `hold`, `holdReply` and `dropReply`, and no limit for the others. */
  times?: number;
}

export interface Fault {
  readonly hits: readonly SeenRequest[];
  /** Resolves with the first request that the fault takes; for a fault on replies, once the server has answered it. */
  readonly reached: Promise<SeenRequest>;
  /** Takes no more requests. */
  remove(): void;
}

export interface Hold extends Fault {
  /** Lets what is held go on, even if its sender has died meanwhile, and removes the fault. */
  release(): void;
  /** Cuts the connections of what is held, and removes the fault. */
  drop(): void;
}

/** What happens to a request or a reply: it goes on, its connection is cut, or this is answered instead. */
export type Verdict = 'pass' | 'drop' | { code: number; message: string; headers?: Record<string, string> };

export interface Interception {
  on: 'request' | 'reply';
  decide(): Promise<Verdict>;
}

interface Rule {
  take(request: SeenRequest): Interception | undefined;
}

/** Faults for requests that come through the cluster's kubeconfig. */
export class Faults {
  readonly #rules = new Set<Rule>();
  readonly #holds: Hold[] = [];
  readonly #silences = new Set<Match>();
  #cleared = new AbortController();

  /** Answers with this status, without asking the API server. */
  answer(match: Match, code: number, message = `The sandbox injected a ${code}`): Fault {
    return this.#add(match, 'request', async () => ({ code, message }));
  }

  /** Answers 429, as the API server's flow control does. */
  throttle(match: Match, retryAfterSeconds = 1): Fault {
    const headers = { 'retry-after': `${retryAfterSeconds}` };
    return this.#add(match, 'request', async () => ({ code: 429, message: 'Too many requests', headers }));
  }

  delay(match: Match, time: Millis): Fault {
    const { signal } = this.#cleared;
    return this.#add(match, 'request', () => sleep<Verdict>(time, 'pass', { signal }).catch(() => 'drop'));
  }

  /** Cuts the connection before the API server sees the request. */
  disconnect(match: Match): Fault {
    return this.#add(match, 'request', async () => 'drop');
  }

  /** The API server acts, and the sender never hears of it. */
  dropReply(match: Match): Fault {
    return this.#add({ times: 1, ...match }, 'reply', async () => 'drop');
  }

  /** Keeps the request from the API server until `release`. */
  hold(match: Match): Hold {
    return this.#hold(match, 'request');
  }

  /** Lets the API server act, and keeps its reply until `release`. */
  holdReply(match: Match): Hold {
    return this.#hold(match, 'reply');
  }

  /** Watches, open or new, stay open and carry nothing. After `remove`, one that has lost an event is cut at its next. */
  silenceWatches(match: Match = {}): Pick<Fault, 'remove'> {
    this.#silences.add(match);
    return { remove: () => void this.#silences.delete(match) };
  }

  /** For the proxy: whether this request is a watch that must carry nothing now. */
  isSilenced(request: SeenRequest): boolean {
    return request.path.includes('watch=true') && [...this.#silences].some((match) => matches(match, request));
  }

  /** Removes every fault, and drops whatever is held or delayed. */
  clear(): void {
    for (const hold of this.#holds.splice(0)) hold.drop();
    this.#rules.clear();
    this.#silences.clear();
    this.#cleared.abort();
    this.#cleared = new AbortController();
  }

  /** For the proxy: the fault, if any, that takes this request. */
  intercept(request: SeenRequest): Interception | undefined {
    for (const rule of this.#rules) {
      const interception = rule.take(request);
      if (interception) return interception;
    }
    return undefined;
  }

  #hold(match: Match, on: Interception['on']): Hold {
    const verdict = deferred<Verdict>();
    const fault = this.#add({ times: 1, ...match }, on, () => verdict.promise);
    const end = (how: Verdict) => () => {
      fault.remove();
      verdict.resolve(how);
    };
    const hold = { ...fault, release: end('pass'), drop: end('drop') };
    this.#holds.push(hold);
    return hold;
  }

  #add(match: Match, on: Interception['on'], decide: Interception['decide']): Fault {
    const { skip = 0, times = Infinity } = match;
    const hits: SeenRequest[] = [];
    const reached = deferred<SeenRequest>();
    let matched = 0;
    const rule: Rule = {
      take: (request) => {
        if (hits.length >= times || !matches(match, request) || matched++ < skip) return undefined;
        hits.push(request);
        const announced = () => {
          reached.resolve(request);
          return decide();
        };
        return { on, decide: announced };
      },
    };
    this.#rules.add(rule);
    return { hits, reached: reached.promise, remove: () => void this.#rules.delete(rule) };
  }
}

function matches({ method, path = '', body = '', when }: Match, request: SeenRequest): boolean {
  const has = (text: string, part: string | RegExp) =>
    typeof part === 'string' ? text.includes(part) : text.search(part) >= 0;
  const sameMethod = !method || method.toUpperCase() === request.method;
  return sameMethod && has(request.path, path) && has(request.body, body) && (when?.(request) ?? true);
}
