// Everything that runs on a cluster's task queue, under its name in Temporal. Each takes the link and the step first.
export { admission, awaitThaw, clearance } from './cluster/clearance.js';
export { healthBaseline, watchHealth } from './cluster/health.js';
export { findLost } from './cluster/lost.js';
export { preview } from './cluster/plan.js';
export { aftermath, snapshot, survey } from './cluster/survey.js';
export { addNode as 'add-node' } from './steps/add-node.js';
export { addReplica as 'add-replica' } from './steps/add-replica.js';
export { check } from './steps/check.js';
export { deregister, waitForDrain as 'wait-for-drain' } from './steps/deregister.js';
export { evict } from './steps/evict.js';
export { afterReboot as 'after-reboot', beforeReboot as 'before-reboot' } from './steps/hooks.js';
export { claimParked, park, resume, seize } from './steps/ownership.js';
export { takePlace } from './steps/place.js';
export { reboot, wasRebootSent } from './steps/reboot.js';
export { restore } from './steps/restore.js';
export { cordon, taint } from './steps/taint.js';
export { awaitRemoval, completeHook, heartbeatHook } from './steps/termination.js';
export { verify } from './steps/verify.js';
