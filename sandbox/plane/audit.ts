import { readFile } from 'node:fs/promises';

/** One write, as the API server recorded it. */
export interface AuditEntry {
  /** When the request arrived, in epoch milliseconds. */
  time: number;
  user: string;
  verb: 'create' | 'update' | 'patch' | 'delete' | 'deletecollection';
  resource: string;
  subresource?: string;
  namespace?: string;
  name?: string;
  /** The object or the patch that was sent. */
  body?: unknown;
  code: number;
  dryRun: boolean;
}

interface AuditEvent {
  requestReceivedTimestamp: string;
  requestURI: string;
  user: { username: string };
  verb: AuditEntry['verb'];
  objectRef?: { resource: string; subresource?: string; namespace?: string; name?: string };
  requestObject?: { dryRun?: string[]; deleteOptions?: { dryRun?: string[] } };
  responseStatus?: { code: number };
}

/** The writes in an audit log, in order of arrival. */
export async function readAudit(path: string): Promise<AuditEntry[]> {
  // What follows the last newline is still being written.
  const lines = (await readFile(path, 'utf8')).split('\n').slice(0, -1);
  return lines
    .map((line): AuditEvent => JSON.parse(line))
    .sort((a, b) => a.requestReceivedTimestamp.localeCompare(b.requestReceivedTimestamp))
    .map(toEntry);
}

function toEntry({ objectRef, requestObject, ...event }: AuditEvent): AuditEntry {
  return {
    time: Date.parse(event.requestReceivedTimestamp),
    user: event.user.username,
    verb: event.verb,
    resource: objectRef?.resource ?? '',
    subresource: objectRef?.subresource,
    namespace: objectRef?.namespace,
    name: objectRef?.name,
    body: requestObject,
    code: event.responseStatus?.code ?? 0,
    dryRun: event.requestURI.includes('dryRun=') || Boolean((requestObject?.deleteOptions ?? requestObject)?.dryRun),
  };
}
