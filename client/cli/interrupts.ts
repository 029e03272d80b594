// Ctrl-C and its like. Of those that listen, only the latest hears a signal.
import { setTimeout as sleep } from 'node:timers/promises';
import { SECOND } from '../../core/duration.js';

const SIGNALS = ['SIGINT', 'SIGTERM', 'SIGHUP'] as const;
const PATIENCE = 5 * SECOND;

type Listener = (signal: NodeJS.Signals) => void;

const listeners: Listener[] = [];
const dispatch: Listener = (signal) => listeners.at(-1)?.(signal);

/** Returns the way to stop listening. */
export function onInterrupt(listener: Listener): () => void {
  if (listeners.push(listener) === 1) for (const signal of SIGNALS) process.on(signal, dispatch);
  return () => {
    listeners.splice(listeners.indexOf(listener), 1);
    if (listeners.length === 0) for (const signal of SIGNALS) process.off(signal, dispatch);
  };
}

/** A signal that would end the process ends it only once its probe pods are deleted, or after a few seconds. */
export function tidyProbesOnInterrupt(): void {
  let isLeaving = false;
  const stopListening = onInterrupt(async (signal) => {
    // npm and other wrappers pass on the Ctrl-C that the terminal has already sent us.
    if (isLeaving) return;
    isLeaving = true;
    const { withdrawProbes } = await import('../clusters/probes.js');
    await Promise.race([withdrawProbes(), sleep(PATIENCE)]);
    stopListening();
    process.kill(process.pid, signal);
  });
}
