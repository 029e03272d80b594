// What the fleet file must be told about providers and balancers. It knows none of them by itself.
import type * as z from 'zod';
import type { Paths } from './paths.js';

/** A `provider`, or an entry of `balancers`. Only its own descriptor knows the other keys. */
export interface ProviderSettings {
  type: string;
}

export interface Kind<Settings extends ProviderSettings = ProviderSettings> {
  /** A strict object whose `type` is a literal. Every scalar arrives as text, so build it from `schema/values.ts`. */
  settings: z.ZodType<Settings> & { shape: { type: z.ZodLiteral<string> } };
  /** Makes paths absolute. `typed` is the same settings with YAML's own numbers and booleans, and not validated. */
  resolve?(settings: Settings, paths: Paths, typed: Record<string, unknown>): Settings;
  /** Where these settings rule out the `add-node` remedy: the cause, and the first half of the next move. */
  cannotAddNode?(settings: Settings): string | undefined;
}

export interface Kinds {
  providers: readonly Kind[];
  balancers: readonly Kind[];
}

export function kindOf<Found extends Kind>(kinds: readonly Found[], { type }: ProviderSettings): Found {
  const kind = kinds.find(({ settings }) => settings.shape.type.value === type);
  if (!kind) throw new Error(`Nothing is registered as "${type}".`);
  return kind;
}
