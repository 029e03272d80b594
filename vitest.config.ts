import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // No default credential chain may reach a metadata address, even when a test forgets its own credentials.
    env: { AWS_EC2_METADATA_DISABLED: 'true', AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential' },
    maxWorkers: 3,
    testTimeout: 120_000,
    hookTimeout: 300_000,
    projects: [
      { extends: true, test: { name: 'unit', include: ['test/unit/**/*.test.ts'] } },
      // Without isolation a worker keeps its modules from file to file, and with them the servers that it has started.
      { extends: true, test: { name: 'servers', include: ['test/servers/**/*.test.ts'], isolate: false } },
    ],
  },
});
