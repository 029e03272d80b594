// How a workflow makes itself known: search attributes, a memo for `slipway status`, details for the UI, and events.

import {
  makeContinueAsNewFunc,
  setCurrentDetails,
  upsertMemo,
  upsertSearchAttributes,
  type Workflow,
  workflowInfo,
} from '@temporalio/workflow';
import { timestamp } from '../core/duration.js';
import type { EventType, SlipwayEvent } from '../core/run/events.js';
import { STATUS_MEMO, searchAttributesOf } from '../core/run/names.js';
import type { Wait } from '../core/run/request.js';
import { markdownList } from '../core/text.js';
import { activity } from './activities.js';
import { Errands } from './scopes.js';

export type Subject = Pick<SlipwayEvent, 'fleet' | 'run' | 'cluster' | 'node'>;

export function describeWait({ on, since, until, next }: Wait): string {
  return `Waiting for ${on}, since ${since}${until ? `, until ${until}` : ''}. ${next ? `Next: ${next}` : ''}`;
}

/** Continues as new. Without the memo, a reader would find nothing until a worker has run the next execution. */
export function continueWithMemo<Next extends Workflow>(...args: Parameters<Next>): Promise<never> {
  return makeContinueAsNewFunc<Next>({ memo: workflowInfo().memo })(...args);
}

export class Publisher {
  readonly errands: Errands = new Errands();
  readonly #subject: Subject;
  #step?: string;
  #status?: string;
  #events = 0;

  constructor(subject: Subject) {
    this.#subject = subject;
  }

  /** `lines` become a list in the UI, as plain text. Nothing is written that has not changed. */
  show(step: string, status: object, lines: (string | undefined)[]): void {
    if (step !== this.#step) upsertSearchAttributes(searchAttributesOf({ ...(!this.#step && this.#subject), step }));
    const json = JSON.stringify(status);
    if (json !== this.#status) upsertMemo({ [STATUS_MEMO]: status });
    this.#step = step;
    this.#status = json;
    setCurrentDetails(markdownList(lines));
  }

  emit(
    type: EventType,
    message: string,
    extra: Partial<Pick<SlipwayEvent, 'severity' | 'record' | 'nodes'>> = {},
  ): void {
    const id = extra.record?.id ?? `${workflowInfo().runId}/${++this.#events}`;
    const event: SlipwayEvent = { id, type, at: timestamp(), severity: 'info', message, ...this.#subject, ...extra };
    this.errands.add(() => activity('emit', { summary: type })(event));
  }
}
