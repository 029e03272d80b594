import fc from 'fast-check';
import { expect, it } from 'vitest';
import { csv } from '../../../client/cli/render/report/csv.js';
import { fleetCsv, fleetPage, fleetTable } from '../../../client/cli/render/report/fleet.js';
import { runCsv, runPage, runTable } from '../../../client/cli/render/report/run.js';
import { DAY, MINUTE } from '../../../core/duration.js';
import { isRecordOf } from '../../../core/report/nodes.js';
import { scaleFor } from '../../../core/report/scale.js';
import { waitsIn } from '../../../core/report/waits.js';
import { fleetReport, runReport } from '../../support/reports.js';

it.each([
  ['=SUM(A1:A2)', "'=SUM(A1:A2)"],
  ['+1', "'+1"],
  ['-1', "'-1"],
  ['@here', "'@here"],
  ['  =1', "'  =1"],
  ['＝1', "'＝1"],
  ['\u0000=1', "' =1"],
  ['a;=1', `"a;'=1"`],
  ['say "no", twice\nover', '"say ""no"", twice\nover"'],
  ['6.8.0-52-generic', '6.8.0-52-generic'],
  [null, ''],
  [false, 'false'],
])('writes %j for a spreadsheet as %j', (cell, written) => {
  expect(csv(['a'], [[cell]])).toBe(`a\r\n${written}\r\n`);
});

it('gives a page the same tags and attributes whatever users wrote, and nothing to fetch or run', () => {
  const skeleton = (page: string) => page.replace(/"[^"]*"/g, '""').match(/<[^>]*>/g);
  const pages = (text: string) => [fleetPage(fleetReport(8, text)), runPage(runReport(4, text))];
  const plain = pages('words').map(skeleton);
  const pieces = fc.constantFrom('<b>', '</td>', '"', "'", '&lt;', '<!--', '</title>', ' title="', '>', 'é', '$&');
  const property = fc.property(fc.array(pieces, { minLength: 1 }), (parts) => {
    expect(pages(parts.join('')).map(skeleton)).toEqual(plain);
  });
  fc.assert(property, { seed: 16, numRuns: 50 });
  for (const page of pages('words')) expect(page).not.toMatch(/<script|<link|src=|href=|url\(|@import/);
});

it('has every one of 5,000 nodes in every form', () => {
  const [fleet, run] = [fleetReport(5000, 'CHG-1'), runReport(5000, 'CHG-1')];
  const forms = [
    fleetTable(fleet).join('\n'),
    fleetCsv(fleet),
    fleetPage(fleet),
    runTable(run).join('\n'),
    runCsv(run),
    runPage(run),
  ];
  for (const form of forms) expect(new Set(form.match(/ip-10-0-\d+-\d+/g)).size).toBe(5000);
  expect(fleetTable(fleet).at(-1)).toBe('500 of 5000 nodes are due. 1 cannot be judged.');
}, 30_000);

it('keeps minutes of work visible beside days of waiting, and time in order', () => {
  const end = 3 * DAY + 5 * MINUTE;
  const work = [
    { start: 0, end: 5 * MINUTE },
    { start: 3 * DAY, end },
  ];
  const { place, timeAt, folds } = scaleFor({ start: 0, end }, work);

  expect(folds).toEqual([{ start: 5 * MINUTE, end: 3 * DAY }]);
  expect([0, 5 * MINUTE, DAY, 3 * DAY, end].map((time) => Math.round(place(time)))).toEqual([0, 45, 48, 55, 100]);
  expect(timeAt(place(DAY))).toBeCloseTo(DAY, -1);
});

it('ends a wait at the first reading without it, and counts a halt only if a retry followed', () => {
  const [soak, stopped] = [
    { kind: 'soak', on: 'the soak' },
    { kind: 'stopped', on: 'a retry' },
  ];
  const readings = [[], [soak], [soak], [stopped], [soak], [stopped]].map((waiting, at) => ({ at: `${at}`, waiting }));
  expect(waitsIn(readings).map((wait) => `${wait.kind} ${wait.startedAt}-${wait.finishedAt}`)).toEqual([
    'soak 1-3',
    'stopped 3-4',
    'soak 4-5',
  ]);
});

it.each([
  ['ended after the Node was made', { finishedAt: '2027-01-03T00:00:00Z' }, true],
  ['is still going', {}, true],
  ['is of an earlier machine with the name', { finishedAt: '2027-01-01T00:00:00Z', after: { bootId: 'old' } }, false],
  [
    'saw this boot, though the Node was made anew',
    { finishedAt: '2027-01-01T00:00:00Z', after: { bootId: 'b' } },
    true,
  ],
])("tells whether a record that %s is the node's own", (_, record, isOwn) => {
  expect(isRecordOf({ createdAt: '2027-01-02T00:00:00Z', bootId: 'b' }, record)).toBe(isOwn);
});
