// What `Target.id` holds on AWS: a target group's ARN or `classic/NAME`, then what the restore must know.
import type { Pool, Slot } from './model.js';

export function encodeTargetId({ kind, id }: Pool, quicServerId: string | undefined): string {
  return `${kind === 'classic' ? 'classic/' : ''}${id}${quicServerId ? `?${new URLSearchParams({ quicServerId })}` : ''}`;
}

export function decodeTargetId(id: string): Pick<Pool, 'kind'> & Pick<Slot, 'poolId' | 'quicServerId'> {
  const [, classic, poolId = '', query] = /^(classic\/)?([^?]*)(.*)$/.exec(id) ?? [];
  const quicServerId = new URLSearchParams(query).get('quicServerId') ?? undefined;
  return { kind: classic ? 'classic' : 'group', poolId, quicServerId };
}
