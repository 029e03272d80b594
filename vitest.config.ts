import { defineConfig } from 'vitest/config';

export default defineConfig({
  test: {
    // No default credential chain may reach a metadata address, even when a test forgets its own credentials.
    env: { AWS_EC2_METADATA_DISABLED: 'true', AZURE_TOKEN_CREDENTIALS: 'EnvironmentCredential' },
    include: ['test/**/*.test.ts'],
    testTimeout: 120_000,
    hookTimeout: 300_000,
  },
});
