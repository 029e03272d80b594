import type { Policy } from './fleet/model.js';

/** What each action means for a plan. Its steps are a function of the same name in the node workflow. */
export const ACTIONS: Record<Policy['action'], { reboots: boolean; comesBack: boolean }> = {
  reboot: { reboots: true, comesBack: true },
  hold: { reboots: false, comesBack: false },
};
