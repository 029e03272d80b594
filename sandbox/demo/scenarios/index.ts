import type { Scenario } from '../scenario.js';

/** By the name that `--scenario` takes. */
export const SCENARIOS: Record<string, () => Promise<Scenario>> = {
  rollout: async () => (await import('./rollout.js')).rollout,
  cve: async () => (await import('./cve.js')).cve,
  deadlock: async () => (await import('./deadlock.js')).deadlock,
  crash: async () => (await import('./crash.js')).crash,
  'windows-memory': async () => (await import('./windows-memory.js')).windowsMemory,
};
