// What each type of receiver is sent.
import type { Notification } from '../../core/fleet/model.js';
import type { EventType, SlipwayEvent } from '../../core/run/events.js';
import { plainText } from '../../core/text.js';

export interface Format {
  contentType: string;
  wants(event: SlipwayEvent): boolean;
  body(event: SlipwayEvent): object;
}

/** The events that people need. A rollout of a thousand nodes that goes well makes a handful of them. */
const SLACK_TITLES: Partial<Record<EventType, string>> = {
  'cluster.announced': 'Maintenance announced',
  'cluster.started': 'Maintenance started',
  'cluster.changed': 'Changes that Slipway did not make',
  'cluster.reboots-upcoming': 'The platform plans a reboot',
  'node.blocked': 'Node blocked',
  'node.quarantined': 'Node quarantined',
  'node.memory-tainted': 'Node short of memory',
  'node.memory-evicted': 'Pod evicted to free memory',
  'node.memory-lifted': 'Memory taint lifted',
  'node.memory-unrelieved': 'Node short of memory, and no pod can move',
  'node.memory-unmeasured': 'Memory cannot be measured',
  'node.memory-observed': 'What the memory guard would do',
  'node.platform-notice': 'Notice from the platform',
  'run.awaiting-approval': 'Waiting for approval',
  'run.approved': 'Approved',
  'run.paused': 'Run paused',
  'run.resumed': 'Run resumed',
  'run.finished': 'Run finished',
};

/** Slack refuses a section of more than 3,000 characters. */
const SLACK_TEXT_LENGTH = 2900;

export const FORMATS: Record<Notification['type'], Format> = {
  webhook: { contentType: 'application/cloudevents+json; charset=utf-8', wants: () => true, body: cloudEvent },
  slack: { contentType: 'application/json', wants: (event) => slackTitle(event) !== undefined, body: slackMessage },
};

/** CloudEvents 1.0, in structured mode. */
function cloudEvent({ id, type, at, ...data }: SlipwayEvent): object {
  return {
    specversion: '1.0',
    id,
    source: `/slipway/${encodeURIComponent(data.fleet)}`,
    type: `slipway.${type}`,
    time: at,
    subject: [data.cluster, data.node].filter(Boolean).join('/') || data.run,
    datacontenttype: 'application/json',
    data,
  };
}

function slackTitle({ type, record }: SlipwayEvent): string | undefined {
  // No run reports on a termination, and a failed node may have been left half done.
  if (record?.outcome === 'failed') return 'Node failed';
  return record?.mode === 'terminate' ? 'Node terminated' : SLACK_TITLES[type];
}

/** Slack reads no markup, mention or link in `plain_text`. It does in `text`, which so holds our own words only. */
function slackMessage(event: SlipwayEvent): object {
  const title = `${event.severity === 'warning' ? '⚠ ' : ''}${slackTitle(event)}`;
  const plain = (text: string) => ({ type: 'plain_text', text: shorten(plainText(text)), emoji: false });
  const where = [event.fleet, event.cluster, event.run].filter(Boolean).join(' · ');
  return {
    text: `Slipway: ${title}`,
    blocks: [
      { type: 'header', text: plain(title) },
      { type: 'section', text: plain(event.message) },
      { type: 'context', elements: [plain(where)] },
    ],
    unfurl_links: false,
    unfurl_media: false,
  };
}

function shorten(text: string): string {
  // Slack's own escapes, which also keep <!channel> from reaching any client whole.
  const escaped = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return escaped.length > SLACK_TEXT_LENGTH ? `${escaped.slice(0, SLACK_TEXT_LENGTH)}…` : escaped;
}
