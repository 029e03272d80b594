import { deferred } from '../deferred.js';
import { type AwsCall, ServiceError } from './wire.js';

export interface FaultOptions {
  /** How many calls it strikes. Default 1; `Infinity` lasts until `lift`. */
  times?: number;
  /** Only calls with this among their parameters, such as an instance ID. */
  about?: string;
  /** The call takes effect first. */
  afterActing?: boolean;
}

export interface Fault {
  /** Resolves when it first strikes. */
  struck: Promise<AwsCall>;
  /** Strikes no more calls, and lets go of those that it holds. */
  lift(): void;
}

/** Makes the endpoint close the connection without an answer. */
export class DroppedReply extends Error {}

interface Rule extends FaultOptions, Fault {
  action: string;
  times: number;
  strike(call: AwsCall): Promise<void>;
}

/** Each method takes an action as AWS names it, such as `RebootInstances`, or `*` for all. */
export class Faults {
  readonly #rules = new Set<Rule>();

  throttle(action: string, options?: FaultOptions): Fault {
    return this.#add(action, options, ({ service }) => {
      if (service === 'ec2') throw new ServiceError('RequestLimitExceeded', 'Request limit exceeded.', 503);
      throw new ServiceError(service === 'sqs' ? 'RequestThrottled' : 'Throttling', 'Rate exceeded');
    });
  }

  /** A 500, unless another error is given. */
  fail(action: string, options: FaultOptions & { code?: string; status?: number; message?: string } = {}): Fault {
    const { code = 'InternalFailure', status = 500, message = 'An internal error has occurred.' } = options;
    return this.#add(action, options, () => {
      throw new ServiceError(code, message, status);
    });
  }

  /** As a missing IAM right, so it lasts until it is lifted. */
  deny(action: string, options?: FaultOptions): Fault {
    return this.#add(action, { times: Infinity, ...options }, ({ service }) => {
      throw new ServiceError(service === 'ec2' ? 'UnauthorizedOperation' : 'AccessDenied', 'Not authorized.', 403);
    });
  }

  /** The call takes effect, but the caller never learns of it. */
  dropReply(action: string, options?: FaultOptions): Fault {
    return this.#add(action, { afterActing: true, ...options }, () => {
      throw new DroppedReply();
    });
  }

  /** The call waits for `lift`. If its caller hangs up before it has taken effect, it never does. */
  hold(action: string, options?: FaultOptions): Fault {
    return this.#add(action, options, (_, lifted) => lifted);
  }

  liftAll(): void {
    for (const rule of this.#rules) rule.lift();
  }

  async apply(call: AwsCall, afterActing: boolean): Promise<void> {
    const rule = [...this.#rules].find((it) => (it.afterActing ?? false) === afterActing && matches(it, call));
    if (!rule) return;
    rule.times--;
    await rule.strike(call);
  }

  #add(action: string, options: FaultOptions = {}, effect: (call: AwsCall, lifted: Promise<void>) => unknown): Fault {
    const struck = deferred<AwsCall>();
    const lifted = deferred<void>();
    const rule: Rule = {
      ...options,
      action,
      times: options.times ?? 1,
      struck: struck.promise,
      strike: async (call) => {
        struck.resolve(call);
        await effect(call, lifted.promise);
      },
      lift: () => {
        this.#rules.delete(rule);
        lifted.resolve();
      },
    };
    this.#rules.add(rule);
    return rule;
  }
}

function matches({ action, times, about }: Rule, call: AwsCall): boolean {
  return times > 0 && [call.action, '*'].includes(action) && (!about || Object.values(call.params).includes(about));
}
