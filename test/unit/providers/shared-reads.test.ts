import { setImmediate as nextTurn } from 'node:timers/promises';
import { expect, it } from 'vitest';
import { neverAborted } from '../../../core/signals.js';
import { SharedReads } from '../../../providers/shared-reads.js';
import { eventually } from '../../support/eventually.js';

/** Each read stays open until the test ends it. */
function scene() {
  const reads = new SharedReads<string>();
  const begun: { items: string[]; signal: AbortSignal; end(value: string): void; fail(error: Error): void }[] = [];
  const read = (wish = {}) =>
    reads.read(
      'key',
      { signal: neverAborted(), ...wish },
      (signal, items) => new Promise((end, fail) => begun.push({ items, signal, end, fail })),
    );
  return { read, begun, nth: (index: number) => eventually(() => begun[index]) };
}

it('gives callers that ask together one read, which covers all their items', async () => {
  const { read, begun, nth } = scene();
  const results = Promise.all([read({ items: ['a'] }), read({ items: ['b'] })]);
  (await nth(0)).end('first');
  expect(await results).toEqual(['first', 'first']);
  expect(begun.map(({ items }) => items)).toEqual([['a', 'b']]);
});

it('serves a read that began before the call only to a caller that allows some age', async () => {
  const { read, nth } = scene();
  const early = read();
  const first = await nth(0);
  const [lenient, strict] = [read({ maxAge: 60_000 }), read()];
  first.end('first');
  (await nth(1)).end('second');
  expect(await Promise.all([early, lenient, strict])).toEqual(['first', 'first', 'second']);
  expect(await read({ maxAge: 60_000 })).toBe('second');
});

it('keeps no failure', async () => {
  const { read, nth } = scene();
  const failed = read({ maxAge: 60_000 }).catch(({ message }) => message);
  (await nth(0)).fail(new Error('throttled'));
  expect(await failed).toBe('throttled');
  const again = read({ maxAge: 60_000 });
  (await nth(1)).end('second');
  expect(await again).toBe('second');
});

it('calls a read off only when its last caller has left', async () => {
  const { read, nth } = scene();
  const callers = [new AbortController(), new AbortController()];
  for (const { signal } of callers) read({ signal }).catch(() => {});
  const { signal } = await nth(0);
  callers[0].abort();
  await nextTurn();
  expect(signal.aborted).toBe(false);
  callers[1].abort();
  expect(signal.aborted).toBe(true);
});
