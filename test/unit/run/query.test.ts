import { expect, it } from 'vitest';
import { queryFor, type WorkflowFilter } from '../../../core/run/query.js';

it.each<[WorkflowFilter, string]>([
  [{}, ''],
  [{ running: false }, " AND ExecutionStatus != 'Running'"],
  [{ fleet: 'acme', running: true }, ` AND ExecutionStatus = 'Running' AND SlipwayFleet = "acme"`],
  [{ clusters: ['dev', 'qa'], since: '2027' }, ' AND SlipwayCluster IN ("dev", "qa") AND StartTime >= "2027"'],
  [{ node: 'a"b' }, ' AND SlipwayNode = "a\\"b"'],
])('narrows a list of workflows by %j', (filter, conditions) => {
  expect(queryFor('nodeWorkflow', filter)).toBe(`WorkflowType = 'nodeWorkflow'${conditions}`);
});
