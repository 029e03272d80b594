import type { Millis } from '../core/duration.js';

/** The environment for a Node process whose clock is this far ahead or, if negative, behind. Timers are not affected. */
export function skewedClock(skew: Millis): { NODE_OPTIONS: string } {
  const preload = `
    const now = ((real) => () => real() + ${skew})(Date.now);
    Date.now = now;
    globalThis.Date = new Proxy(Date, {
      construct: (target, args, kind) => Reflect.construct(target, args.length > 0 ? args : [now()], kind),
    });`;
  return { NODE_OPTIONS: `--import=data:text/javascript;base64,${Buffer.from(preload).toString('base64')}` };
}
