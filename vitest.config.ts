import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    env: {
      // No default credential chain may reach a metadata address, even when a test forgets its own credentials.
      AWS_EC2_METADATA_DISABLED: 'true',
      AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential',
      // A test's own workers then start no threads, which saves a second each. Those of the CLI still do.
      TEMPORAL_DEBUG: '1',
      // The servers spend less of the shared cores on collecting garbage and on looking for work.
      GOGC: '400',
      GOMAXPROCS: '1',
    },
    setupFiles: ['test/support/no-stack-hook.ts'],
    maxWorkers: 3,
    testTimeout: 180_000,
    hookTimeout: 300_000,
    // A worker then keeps its modules from file to file, and with them the servers that it has started.
    isolate: false,
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/unit/**/*.test.ts'] } },
      { extends: true, test: { name: 'servers', include: ['test/servers/**/*.test.ts'] } },
      { extends: true, test: { name: 'long', include: ['test/long/**/*.test.ts'] } },
    ],
  },
});
