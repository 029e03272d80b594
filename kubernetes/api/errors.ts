import type { V1Status } from '@kubernetes/client-node/dist/gen/models/all.js';

/** The API server answered, and not with success. */
export class ApiError extends Error {
  readonly code: number;
  /** Machine-readable reasons, such as `DisruptionBudget`. */
  readonly causes: string[];

  constructor(code: number, status: V1Status) {
    super(status.message ?? `The API server answered ${code}`);
    this.code = code;
    this.causes = status.details?.causes?.flatMap(({ reason }) => reason ?? []) ?? [];
  }
}

export function hasCode(error: unknown, ...codes: number[]): error is ApiError {
  return error instanceof ApiError && codes.includes(error.code);
}
