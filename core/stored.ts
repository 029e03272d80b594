import * as z from 'zod';

/**
 * A record that is kept in the cluster. It holds on to the fields that a later release adds, so that workers of two
 * releases can run side by side, while its type admits only those that this one knows.
 */
export const stored = z.looseObject as unknown as typeof z.object;
