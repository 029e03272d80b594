// What the ledger keeps of an upgrade. There is nothing to undo, so it only shares the budget and keeps a request single.
import * as z from 'zod';
import { markSchema, ownerSchema } from '../mark.js';
import { stored } from '../stored.js';

const version = stored({ family: z.string(), image: z.string(), kubernetes: z.string() });

/** Written before the platform is asked. */
export type UpgradeOrder = z.infer<typeof orderSchema>;
const orderSchema = stored({
  /** The execution that asked. */
  by: z.string(),
  /** Tells the attempts of that execution apart. */
  id: z.string(),
  at: z.string(),
  service: z.string(),
  request: z.string(),
  operation: z.string().optional(),
  from: version,
  to: version,
  warnings: z.array(z.string()),
  /** What was well on the pool's nodes, and what was not in the whole cluster. */
  well: markSchema.shape.well.unwrap(),
  baseline: stored({ notReady: z.array(z.string()), shortfalls: z.record(z.string(), z.number()) }),
});

export const upgradeSchema = stored({
  owner: ownerSchema,
  pool: z.string(),
  /** Until then it has the whole budget, if its owner is still going. */
  dueBy: z.string(),
  order: orderSchema.optional(),
});
