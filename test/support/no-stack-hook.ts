// Temporal hooks every promise of the thread that runs workflows, only to answer the stack trace query. A test's own
// workers share that thread with the simulators, which the hook would slow down.
import { promiseHooks } from 'node:v8';

const { createHook } = promiseHooks;
// Node's own hook, on which cancellation scopes rest, is the one with a `before`.
promiseHooks.createHook = (hooks) => (hooks.before ? createHook(hooks) : () => {});
