import { createRequire } from 'node:module';
import { pathToFileURL } from 'node:url';

/** Where an editor finds this installation's JSON Schema of the fleet file. */
export function schemaUrl(): string {
  return pathToFileURL(createRequire(import.meta.url).resolve('#package/slipway.schema.json')).href;
}
