// The `Provider` interface as a schema, since no compiler has looked at a module. What its methods answer decides
// whether a node counts as drained, and is stored on the node.
import * as z from 'zod';
import { mapValues } from '../../core/collections.js';
import { PermanentError } from '../../core/errors.js';
import { formatPath } from '../../core/fleet/problems.js';
import { targetSchema } from '../../core/mark.js';

type Method = (...args: unknown[]) => unknown;

const callable = z.custom<Method>((value) => typeof value === 'function', 'a function');
const millis = z.number('a number of milliseconds').nonnegative('a number of milliseconds');
const state = z.enum(['healthy', 'unhealthy', 'unchecked', 'draining', 'absent', 'deleted']);
/** As in `reboot: (node) => fetch(…)`, a method may well end in a value that it does not mean as an answer. */
const textIfAny = z.string().optional().catch(undefined);

const found = z.array(z.intersection(targetSchema, z.object({ lastHealthy: z.boolean() })));
const obstacle = z
  .object({
    code: z.string(),
    subject: z.string(),
    message: z.string(),
    remedy: z.string(),
    permanent: z.boolean().optional(),
  })
  .optional();

function method(answerTo: (args: unknown[]) => z.ZodType = () => z.unknown()) {
  return callable.transform((call) => async (...args: unknown[]) => {
    const { data, error } = answerTo(args).safeParse(await call(...args));
    if (!error) return data;
    const faults = error.issues.map(({ path, message }) => `${formatPath(['answer', ...path])}: ${message}`);
    throw new PermanentError(
      `The provider module's ${call.name.replace(/^bound /, '')} is at fault (${faults[0]}). Mend it.`,
    );
  });
}

/** Methods stay bound to their object, which may be an instance of a class. */
function part(shape: z.ZodRawShape) {
  const bind = (given: Record<string, unknown>) =>
    mapValues(shape, (_, key) => (typeof given[key] === 'function' ? given[key].bind(given) : given[key]));
  return z.preprocess((given) => (given instanceof Object ? bind(Object(given)) : given), z.object(shape, 'an object'));
}

export const PARTS = {
  machines: part({
    obstacle: callable.optional(),
    refusal: method(() => obstacle).optional(),
    rebootAllowance: millis.optional(),
    protect: method().optional(),
    setAside: method(() => textIfAny).optional(),
    reboot: method(() => textIfAny),
    rebootFailure: method(() => textIfAny).optional(),
    cleanUp: method().optional(),
  }),
  balancers: part({
    find: method(() => found),
    refresh: method().optional(),
    findDirect: method(() => found).optional(),
    obstacle: method(() => obstacle).optional(),
    isPoolOf: callable.optional(),
    isAlike: callable.optional(),
    deregister: method(),
    states: method(([, targets]) => z.array(state).length(Object(targets).length)),
    register: method(),
    unverifiedDrain: millis.optional(),
    podTargets: method(() => z.array(z.object({ balancer: z.string(), drainTime: z.number() }))).optional(),
    probes: method(() => z.record(z.string(), z.string())).optional(),
  }).optional(),
  supply: part({
    obstacle: method(() => obstacle).optional(),
    prepare: method(() => z.string()),
    add: method(() => textIfAny),
    identify: method(),
    remove: method(),
  }).optional(),
  replacement: part({
    withdraw: method(() => z.boolean()).optional(),
    remove: method(),
    stateOf: method(() => z.enum(['present', 'leaving', 'gone', 'unknown'])).optional(),
    longestCall: millis.optional(),
  }).optional(),
  isOutdated: method(() => z.union([z.boolean(), z.object({ why: z.string() })])).optional(),
  diagnose: method(() =>
    z.array(z.looseObject({ check: z.string(), status: z.enum(['ok', 'warning', 'failed']), message: z.string() })),
  ).optional(),
};

export const contract = part(PARTS);
