// Changes, as people read them.
import { count, listSome } from '../text.js';
import type { Upcoming } from './announcements.js';
import type { Difference } from './model.js';

/** `coredns:v1.11.3` for `registry.k8s.io/coredns/coredns:v1.11.3`, in a list of images. */
export function shortImages(images: string): string {
  return images.replace(/[^\s,]*\//g, '').replace(/(@sha256:\w{12})\w+/g, '$1');
}

/** Before and after, without the parts that they share, unless nothing would then tell them apart. */
export function contrast({ kind, before, after }: Pick<Difference, 'kind' | 'before' | 'after'>): [string, string] {
  const shorten = (text: string) => {
    if (kind === 'reboot') return text.slice(0, 8);
    return kind === 'add-on' ? shortImages(text) : text;
  };
  if (before === null || after === null) return [shorten(before ?? '-'), shorten(after ?? '-')];
  const only = (text: string, other: string) =>
    text
      .split(', ')
      .filter((part) => !other.split(', ').includes(part))
      .join(', ') || '-';
  const [left, right] = [only(before, after), only(after, before)];
  return shorten(left) === shorten(right) ? [left, right] : [shorten(left), shorten(right)];
}

/** `coredns went from a to b; node-1 rebooted`, for a notice. */
export function describeChanges(changes: Difference[], most = 5): string {
  const rebooted = [...new Set(changes.filter(({ kind }) => kind === 'reboot').map(({ subject }) => subject))];
  const parts = [
    ...changes.filter(({ kind }) => kind !== 'reboot').map(describeChange),
    ...(rebooted.length > 0 ? [`${listSome(rebooted, 3)} rebooted`] : []),
  ];
  const rest = parts.length > most ? [`and ${count(parts.length - most, 'other change')}`] : [];
  return [...parts.slice(0, most), ...rest].join('; ');
}

export function describeUpcoming({ node, event, notBefore }: Upcoming): string {
  return `${node} (${event}${notBefore ? `, not before ${notBefore}` : ''})`;
}

function describeChange(change: Difference): string {
  const { kind, subject, nodes } = change;
  const [before, after] = contrast(change);
  if (change.before === null)
    return nodes ? `${subject} joined with ${kind} ${after}` : `${subject} was added (${after})`;
  if (change.after === null) return `${subject} was removed`;
  const what = { 'control-plane': 'the control plane', 'add-on': subject, probe: `health probe ${subject}` }[
    kind as string
  ];
  return `${what ?? `the ${kind} of ${subject}`} went from ${before} to ${after}`;
}
