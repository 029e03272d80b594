import { describe, expect, it } from 'vitest';
import { PdbQueue } from '../../../activities/steps/pdb-queue.js';
import { SECOND } from '../../../core/duration.js';

type Note = `${string} ${number}`;

describe('the queue for a PDB', () => {
  it.each<[string, Note[], Record<string, number>]>([
    ['puts the drains in order of arrival', ['a 2', 'b 3', 'c 1'], { a: 0, b: 2, c: 5 }],
    ['keeps a drain in its position as its pods leave', ['a 2', 'b 3', 'a 1'], { a: 0, b: 1 }],
    ['lets the next drain go when the first has no pod left', ['a 2', 'b 3', 'a 0'], { b: 0 }],
    ['sends a drain that returns to the back', ['a 2', 'b 3', 'a 0', 'a 1'], { a: 3, b: 0 }],
  ])('%s', (_, notes, expected) => {
    const queue = new PdbQueue();
    for (const [drain = '', pods] of notes.map((note) => note.split(' '))) queue.note('web', drain, Number(pods), 0);
    const ahead = Object.keys(expected).map((drain) => [drain, queue.ahead('web', drain, 0)]);
    expect(Object.fromEntries(ahead)).toEqual(expected);
  });

  it('holds nobody up for another PDB, or for a drain that has fallen silent', () => {
    const queue = new PdbQueue();
    queue.note('web', 'a', 2, 0);
    queue.note('web', 'b', 1, 0);
    expect(queue.ahead('db', 'b', 0)).toBe(0);
    expect(queue.ahead('web', 'b', 5 * SECOND)).toBe(2);
    expect(queue.ahead('web', 'b', 11 * SECOND)).toBe(0);
  });
});
