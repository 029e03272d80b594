// Everything that runs on a cluster's task queue, under its name in Temporal. Each takes what it needs of the link, then the step.
export { agenda } from './cluster/agenda.js';
export { admission, awaitThaw, clearance } from './cluster/clearance.js';
export { healthBaseline } from './cluster/health.js';
export { awaitLost as findLost } from './cluster/lost.js';
export { preview } from './cluster/preview.js';
export { prospect } from './cluster/prospect.js';
export { stillOut } from './cluster/recover.js';
export { packedRollCall as rollCall } from './cluster/roll-call.js';
export { watchSoak } from './cluster/soak.js';
export { aftermath, snapshot, survey } from './cluster/survey.js';
export { findChanges, glance, restartSoaks } from './inventory/watch.js';
export { evictForMemory, findMemoryTaints, setMemoryTaint } from './memory/guard.js';
export { watchMemory as assessMemory } from './memory/vigil.js';
export { addNode as 'add-node' } from './steps/add-node.js';
export { addReplica as 'add-replica' } from './steps/add-replica.js';
export { addSuccessor as 'add-successor' } from './steps/add-successor.js';
export { drainAhead as 'drain-ahead', stayAhead } from './steps/ahead.js';
export { check, takePlace } from './steps/check.js';
export { deregister, waitForDrain as 'wait-for-drain' } from './steps/deregister.js';
export { evict } from './steps/evict.js';
export { confirmHeld as awaitMoved } from './steps/hold.js';
export { afterReboot as 'after-reboot', beforeReboot as 'before-reboot' } from './steps/hooks.js';
export { judge, judgeResult } from './steps/judge.js';
export { awaitLead, placeOrLead } from './steps/lead.js';
export { claimParked, park, resume, seize } from './steps/ownership.js';
export { reboot, wasRebootSent } from './steps/reboot.js';
export { recall } from './steps/recall.js';
export {
  handOver as 'hand-over',
  remove,
  resumeRemoval,
  verifyRemoval as 'verify-removal',
  wasRemovalSent,
} from './steps/remove.js';
export { restore, retire } from './steps/restore.js';
export { cordon, taint } from './steps/taint.js';
export { awaitRemoval, completeHook, heartbeatHook } from './steps/termination.js';
export { verify } from './steps/verify.js';
export { freeBudget } from './upgrade/budget.js';
export { pushCalendar } from './upgrade/calendar.js';
export { followUpgrade, stopUpgrade, verifyPool } from './upgrade/follow.js';
export { findOrder, orderUpgrade } from './upgrade/order.js';
