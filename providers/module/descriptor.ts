import * as z from 'zod';
import { text } from '../../core/fleet/schema/values.js';
import type { Descriptor } from '../descriptor.js';

const settings = z.strictObject({
  type: z.literal('module').describe('Your own JavaScript module, loaded on the worker.'),
  path: text.describe('The file, relative to the fleet file. Its default export takes options and gives a Provider.'),
  options: z.record(z.string(), z.unknown()).nullish().describe('What the module is given.'),
});

export type ModuleSettings = z.output<typeof settings>;

export const ownModule: Descriptor<ModuleSettings> = {
  settings,
  resolve: (given, paths, typed) => ({ ...given, path: paths.file(given.path), options: Object(typed.options) }),
  load: async (given, { cluster }) => (await import('./index.js')).moduleProvider(given, cluster),
};
