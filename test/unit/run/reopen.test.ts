import { expect, it } from 'vitest';
import { HOUR } from '../../../core/duration.js';
import type { ClusterProgress } from '../../../core/run/progress.js';
import { reopen } from '../../../core/run/reopen.js';
import type { StageState } from '../../../core/run/state.js';

const finished = (name: string, soak: number): StageState => ({
  ...{ name, soak, clusters: [name], canary: 0, approval: false, state: 'done', started: [name] },
  outcomes: { [name]: { state: 'done', counts: { done: 1 }, versions: [] } },
});

it.each([
  ['only the stage that has work left', 'prod', [], ['prod']],
  ['an earlier stage that was changed meanwhile, for its soak', 'prod', ['qa'], ['qa', 'prod']],
  ['no changed stage that has no soak', 'prod', ['dev'], ['prod']],
  ['no changed stage that nothing relies on', 'dev', ['qa', 'prod'], ['dev']],
])('reopens %s', (_, unfinished, changed, expected) => {
  const stages = [finished('dev', 0), finished('qa', HOUR), finished('prod', HOUR)];
  const changes = changed.map((cluster) => ({ cluster, what: 'a rebooted' }));

  reopen(stages, { progress: { [unfinished]: {} as ClusterProgress }, changes });

  expect(stages.filter(({ state }) => state === 'pending').map(({ name }) => name)).toEqual(expected);
  expect(stages.filter(({ name, outcomes }) => !outcomes[name]).map(({ name }) => name)).toEqual([unfinished]);
});
