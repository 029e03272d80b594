// How large anything in Temporal may be. Temporal Cloud terminates a workflow whose memo passes 40 KB.
import { UsageError } from '../errors.js';

export const LONGEST_REASON = 2000;
/** All of one workflow's memo, leaving room for its keys and signatures. */
export const MEMO_BYTES = 36_000;
export const SUMMARY_BYTES = 390;
export const DETAILS_BYTES = 16_000;
/** A request travels beside its run's progress, in payloads of at most 2 MB. */
export const REQUEST_BYTES = 400_000;

interface Cut {
  /** The most characters of a text. No cut but the last reaches a name. */
  text: number;
  items: number;
  /** Keys whose objects are emptied, as no reader of a memo depends on them. */
  emptied?: string[];
}

const CUTS: Cut[] = [
  { text: 2100, items: 250 },
  { text: 2100, items: 100, emptied: ['baseline'] },
  { text: 600, items: 25, emptied: ['baseline'] },
  { text: 320, items: 10, emptied: ['baseline'] },
  { text: 320, items: 3, emptied: ['baseline'] },
  { text: 320, items: 1, emptied: ['baseline', 'outcomes', 'identities'] },
];
/** The lists by which a reader finds its way. They are cut only when nothing else is left. */
const OUTLINE = ['stages', 'clusters', 'started', 'steps', 'inFlight'];
/** Lists that grow at their end. */
const LOGS = ['orders', 'approvals', 'recent', 'problems', 'actions'];

export function requireShortReason(reason: string | undefined): void {
  if (reason === undefined || reason.length <= LONGEST_REASON) return;
  throw new UsageError(
    `The reason has ${reason.length} characters, and may have ${LONGEST_REASON}. Shorten it, or name a ticket.`,
  );
}

export function bytesOf(value: unknown): number {
  return new TextEncoder().encode(JSON.stringify(value)).length;
}

/** Cuts text so that it takes at most `bytes` as JSON. */
export function clip(text: string, bytes: number): string {
  let clipped = text;
  for (let length = bytes; bytesOf(clipped) > bytes; length = Math.floor(length * 0.9)) clipped = shorten(text, length);
  return clipped;
}

/** The value itself if it fits. Otherwise a copy of the same form, with its long texts and lists cut as little as will do. */
export function abridge<T>(value: T, bytes: number = MEMO_BYTES): T {
  if (bytesOf(value) <= bytes) return value;
  const mark = Array.isArray(value) ? undefined : { abridged: true };
  const attempt = (cut: Cut, outline: number) => {
    const copy = cutDown(value, '', cut, outline) as T;
    return mark ? { ...copy, ...mark } : copy;
  };
  let copy = value;
  for (const outline of [Infinity, 100, 25, 5, 1]) {
    for (const cut of CUTS) {
      copy = attempt(cut, outline);
      if (bytesOf(copy) <= bytes) return copy;
    }
  }
  return attempt({ text: 60, items: 1, emptied: CUTS.at(-1)?.emptied }, 1);
}

/** Splits a list into pages that each fit. */
export function paged<T>(items: T[], bytes: number = MEMO_BYTES): T[][] {
  const pages: T[][] = [];
  let room = 0;
  for (const item of items.map((each) => abridge(each, bytes - 3))) {
    const size = bytesOf(item) + 1;
    if (size > room) {
      pages.push([]);
      room = bytes - 2;
    }
    pages.at(-1)?.push(item);
    room -= size;
  }
  return pages;
}

function cutDown(value: unknown, key: string, cut: Cut, outline: number): unknown {
  if (typeof value === 'string') return shorten(value, cut.text);
  if (typeof value !== 'object' || value === null) return value;
  if (Array.isArray(value)) {
    const most = OUTLINE.includes(key) ? outline : cut.items;
    const kept = LOGS.includes(key) ? value.slice(-most) : value.slice(0, most);
    return kept.map((item) => cutDown(item, '', cut, outline));
  }
  if (cut.emptied?.includes(key)) return {};
  return Object.fromEntries(Object.entries(value).map(([name, each]) => [name, cutDown(each, name, cut, outline)]));
}

function shorten(text: string, length: number): string {
  // Half of a surrogate pair is no character.
  return text.length <= length ? text : `${text.slice(0, length - 1).replace(/[\ud800-\udbff]$/, '')}…`;
}
