import { defineConfig } from 'vitest/config';
import { HOUR } from '../../core/duration.js';

export default defineConfig({
  test: {
    include: ['test/machines/*.test.ts'],
    env: { GOGC: '400', GOMAXPROCS: '1' },
    reporters: ['verbose'],
    disableConsoleIntercept: true,
    // The tests share their guests, so one failure would only cause the next.
    bail: 1,
    testTimeout: HOUR,
    hookTimeout: HOUR,
  },
});
