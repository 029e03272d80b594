import type { Demo } from './demo.js';

/** Something that was measured at the end, and whether it is as it should be. */
export interface Result {
  passed: boolean;
  subject: string;
  text: string;
}

export interface Scenario {
  /** What the audience is about to see. */
  introduction: string;
  play(demo: Demo): Promise<Result[]>;
}
