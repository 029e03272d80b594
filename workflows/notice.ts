import { ApplicationFailure } from '@temporalio/workflow';
import type { SlipwayEvent } from '../core/run/events.js';
import { markdownText } from '../core/text.js';
import { activity } from './activities.js';
import { causeOf } from './scopes.js';

/** Brings one event to each receiver, independently. It fails if one never took it, so that the UI shows the loss. */
export async function noticeWorkflow(event: SlipwayEvent, receivers: string[]): Promise<void> {
  const results = await Promise.allSettled(
    receivers.map((receiver) => activity('deliver', { summary: markdownText(receiver) })(receiver, event)),
  );
  const failures = results.flatMap((result) => (result.status === 'rejected' ? causeOf(result.reason).message : []));
  if (failures.length > 0) throw ApplicationFailure.nonRetryable(failures.join(' '), 'Undelivered');
}
