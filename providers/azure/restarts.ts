// Follows a restart by its token. The SDK's own serialized poller names a host, which a node's annotation must not.
import * as z from 'zod';
import { HOUR, SECOND } from '../../core/duration.js';
import { PermanentError } from '../../core/errors.js';
import { answerIn, faultIn, PREEMPTED } from './errors.js';
import type { MachineId } from './machine-id.js';
import { type Reply, type ResourceManager, retryAfter } from './resource-manager.js';

interface Watch {
  url: string;
  notBefore: number;
  ended: boolean;
  failure?: string;
}

/** The time before which Azure does not want to be asked, then the operation's path. */
const TOKEN =
  /^(\d{1,15}) (\/subscriptions\/([\w-]+)\/providers\/Microsoft\.Compute\/locations\/[\w-]+\/operations\/[\w-]+\?[\w=&.-]{1,200})$/i;
/** The rest of the query is a signature of several kilobytes, which only the worker that got it keeps. */
const KEPT_PARAMETERS = ['api-version', 'p', 'monitor'];
/** Azure refills twelve reads a minute for each machine. */
const LEAST_INTERVAL = 5 * SECOND;
const WATCHES_KEPT = 1000;
const STATUS = z.object({ status: z.string() });

export class Restarts {
  readonly #arm: ResourceManager;
  readonly #watches = new Map<string, Watch>();

  constructor(arm: ResourceManager) {
    this.#arm = arm;
  }

  /** The token for an accepted restart, unless its headers name no operation that could be followed. */
  tokenFor(headers: Reply['headers']): string | undefined {
    const address = headers['azure-asyncoperation'] ?? headers.location ?? '';
    if (!URL.canParse(address)) return undefined;
    const { pathname, search, searchParams } = new URL(address);
    const query = new URLSearchParams([...searchParams].filter(([name]) => KEPT_PARAMETERS.includes(name)));
    const notBefore = Date.now() + Math.round(retryAfter(headers));
    const token = `${notBefore} ${pathname}?${query}`;
    if (!TOKEN.test(token)) return undefined;
    this.#remember(token, pathname + search, notBefore);
    return token;
  }

  /** However often it is called, Azure is asked no sooner than it allows. */
  async failure(machine: MachineId, token: string, signal: AbortSignal): Promise<string | undefined> {
    const watch = this.#watches.get(token) ?? this.#resume(machine, token);
    if (watch.ended || Date.now() < watch.notBefore) return watch.failure;
    watch.notBefore = Date.now() + LEAST_INTERVAL;
    try {
      noteReply(watch, await this.#arm.get('follow the restart', signal, watch.url));
    } catch (error) {
      signal.throwIfAborted();
      noteError(watch, error);
    }
    return watch.failure;
  }

  #resume(machine: MachineId, token: string): Watch {
    const [, notBefore, path, subscription] = TOKEN.exec(token) ?? [];
    if (!path || subscription?.toLowerCase() !== machine.subscription.toLowerCase()) {
      throw new PermanentError(
        "The restart recorded on the node is not an operation of the node's subscription. Look at the machine in Azure.",
      );
    }
    return this.#remember(token, path, Math.min(Number(notBefore), Date.now() + HOUR));
  }

  #remember(token: string, path: string, notBefore: number): Watch {
    const watch = { url: this.#arm.chosen.cloud.resourceManager + path, notBefore, ended: false };
    this.#watches.set(token, watch);
    const [oldest = ''] = this.#watches.keys();
    if (this.#watches.size > WATCHES_KEPT) this.#watches.delete(oldest);
    return watch;
  }
}

function noteReply(watch: Watch, reply: Reply): void {
  const status = STATUS.safeParse(reply.body).data?.status ?? (reply.status === 202 ? 'InProgress' : 'Succeeded');
  watch.notBefore = Math.max(watch.notBefore, Date.now() + retryAfter(reply.headers));
  watch.ended = ['Succeeded', 'Failed', 'Canceled'].includes(status);
  // A restart that was cancelled or preempted may have taken place all the same, so the boot ID decides.
  if (status !== 'Failed') return;
  const { code = 'no code', message = 'no message' } = faultIn(JSON.stringify(reply.body));
  if (code !== PREEMPTED) watch.failure = `Azure reports the restart as failed (${code}: ${message}).`;
}

/** Not being able to ask is no word from Azure: the boot ID or the time-out decides then. */
function noteError(watch: Watch, error: unknown): void {
  const answer = answerIn(error);
  // An operation's Location, unlike its status address, answers with the operation's own error.
  if (!answer || !watch.url.includes('monitor=true') || ![400, 409].includes(answer.status)) return;
  watch.ended = true;
  if (answer.code !== PREEMPTED) watch.failure = `Azure reports the restart as failed (${answer.message}).`;
}
