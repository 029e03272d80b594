import { expect, it } from 'vitest';
import { wrap } from '../../../client/cli/output.js';

const REASON = 'waiting for pods to leave: shop/web-1 (PDB shop/web allows no disruption)';

it.each([
  ['leaves a line that fits', `a  evict  ${REASON}`, 100, [`a  evict  ${REASON}`]],
  [
    'hangs the last column under itself',
    `a  evict  ${REASON}`,
    60,
    ['a  evict  waiting for pods to leave: shop/web-1 (PDB', '          shop/web allows no disruption)'],
  ],
  [
    'moves it down when too little room is left',
    `${'n'.repeat(50)}  evict  ${REASON}`,
    85,
    [`${'n'.repeat(50)}  evict`, `        ${REASON}`],
  ],
])('%s', (_, line, columns, lines) => {
  expect(wrap(line, columns)).toEqual(lines);
});
