export { checkGate, type GateResult, type GateSubject } from './gate.js';
export { type HookSubject, runHook } from './hook.js';
