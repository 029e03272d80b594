// What `Target.id` holds on AWS: a target group's ARN or `classic/NAME`, then what the restore must know.
import type { Pool } from './model.js';

export interface TargetId {
  kind: Pool['kind'];
  poolId: string;
  quicServerId?: string;
}

const CLASSIC = 'classic/';

export function encodeTargetId({ kind, poolId, quicServerId }: TargetId): string {
  const details = new URLSearchParams(quicServerId ? { quicServerId } : {});
  return `${kind === 'classic' ? CLASSIC : ''}${poolId}${details.size > 0 ? `?${details}` : ''}`;
}

export function decodeTargetId(id: string): TargetId {
  const [pool = '', query] = id.split('?');
  const details = new URLSearchParams(query);
  const classic = pool.startsWith(CLASSIC);
  return {
    kind: classic ? 'classic' : 'group',
    poolId: classic ? pool.slice(CLASSIC.length) : pool,
    quicServerId: details.get('quicServerId') ?? undefined,
  };
}
