import { describe, expect, it } from 'vitest';
import { UsageError } from '../../../core/errors.js';
import { parseQuantity } from '../../../core/objects/quantity.js';
import { matchesSelector, parseSelector } from '../../../core/objects/selectors.js';

describe('a label selector', () => {
  const labels = { pool: 'web', 'topology.kubernetes.io/zone': 'a', cores: '8', role: '' };

  it('matches nothing when absent and everything when empty', () => {
    expect(matchesSelector(undefined, labels)).toBe(false);
    expect(matchesSelector({}, undefined)).toBe(true);
  });

  it.each([
    ['', true],
    ['pool=web', true],
    ['pool == db', false],
    ['pool!=db,spot!=yes', true],
    ['topology.kubernetes.io/zone in (a, b), pool', true],
    ['pool notin (db,web)', false],
    ['!spot', true],
    ['constructor', false],
    ['role=', true],
    ['cores>4,cores<16', true],
    ['pool>4', false],
  ])('"%s" gives %s', (text, matches) => {
    expect(matchesSelector(parseSelector(text), labels)).toBe(matches);
  });

  it.each(['=web', 'pool=web,', 'pool in a', 'pool in (a', 'pool=a b', 'pool===a', '!pool=a', 'cores>many', 'a=b,c)'])(
    '"%s" is refused',
    (text) => expect(() => parseSelector(text)).toThrow(UsageError),
  );
});

describe('a quantity', () => {
  it.each([
    ['2', 2],
    ['250m', 0.25],
    ['1.5Gi', 1.5 * 2 ** 30],
    ['128M', 128e6],
    ['1e3', 1000],
    ['1E', 1e18],
    ['.5k', 500],
    ['', undefined],
    ['5GB', undefined],
    ['1K', undefined],
    ['1e999', undefined],
  ])('"%s" is %s', (text, value) => expect(parseQuantity(text)).toBe(value));
});
