import { withdrawProbes } from '../clusters/probes.js';
import { SIGNALS } from './exit.js';

/** A signal that would end the process ends it only once this process's probe pods are deleted. A second one does not wait. */
export function tidyProbesOnSignal(): void {
  for (const signal of SIGNALS) {
    const onSignal = async () => {
      // A command that listens too decides for itself when to leave.
      if (process.listenerCount(signal) > 1) return;
      process.off(signal, onSignal);
      await withdrawProbes();
      process.kill(process.pid, signal);
    };
    process.on(signal, onSignal);
  }
}
