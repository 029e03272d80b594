import type { Client, Connection } from '@temporalio/client';
import { messageOf, UsageError } from '../core/errors.js';
import { SEARCH_ATTRIBUTES } from '../core/run/names.js';

const KEYWORD = 2;

/** A workflow that sets an unregistered attribute is stuck for good, so a worker makes sure of them first. */
export async function ensureSearchAttributes(client: Client): Promise<void> {
  const names = Object.values(SEARCH_ATTRIBUTES);
  if (await hasSearchAttributes(client)) return;
  const { namespace } = client.options;
  try {
    const searchAttributes = Object.fromEntries(names.map((name) => [name, KEYWORD]));
    await (client.connection as Connection).operatorService.addSearchAttributes({ namespace, searchAttributes });
  } catch (error) {
    // Another worker may have been quicker.
    if (await hasSearchAttributes(client)) return;
    throw new UsageError(
      `Temporal namespace ${namespace} lacks Slipway's search attributes, and they cannot be added from here ` +
        `(${messageOf(error)}). Have an administrator add these as Keyword: ${names.join(', ')}.`,
    );
  }
}

/** Asked by using them, which needs no operator's rights, and so works on Temporal Cloud too. */
export function hasSearchAttributes(client: Client): Promise<boolean> {
  const query = Object.values(SEARCH_ATTRIBUTES)
    .map((name) => `${name} = 'x'`)
    .join(' AND ');
  const INVALID_ARGUMENT = 3;
  return client.workflowService.countWorkflowExecutions({ namespace: client.options.namespace, query }).then(
    () => true,
    (error) => (error.code === INVALID_ARGUMENT ? false : Promise.reject(error)),
  );
}
