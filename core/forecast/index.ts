// When a run will get where. It plays the rules of the rollout and cluster workflows forward, with nothing going wrong.
import { admit, type Calendar } from '../calendar/index.js';
import { type Millis, type Timestamp, timestamp } from '../duration.js';
import { count } from '../text.js';
import { type Agenda, calendarOfAgenda } from './agenda.js';

/** A time is `null` where it cannot be told, and the notes then say why. */
export interface Forecast {
  endsAt: Timestamp | null;
  stages: StageForecast[];
}

export interface StageForecast {
  name: string;
  /** When its first node starts. */
  startsAt: Timestamp | null;
  /** When its last node is back. */
  nodesEndAt: Timestamp | null;
  /** After its soak. */
  endsAt: Timestamp | null;
  /** What the times rest on. */
  notes: string[];
}

export interface ClusterAhead {
  name: string;
  /** Absent if its worker has not said. */
  agenda?: Agenda;
  /** When each node in flight should be back. */
  busyUntil?: number[];
  /** The end of a notice that has been given. */
  notBefore?: number;
}

export interface StageAhead {
  name: string;
  soak: Millis;
  needsApproval: boolean;
  /** Those that still have work. */
  clusters: ClusterAhead[];
  /** What has happened already. */
  past?: { start: number; nodesEnd?: number; end?: number };
}

/** `Infinity` stands for a time that cannot be told. */
interface Course {
  start?: number;
  end: number;
  notes: string[];
}

export function forecastOf(stages: StageAhead[], now: number): Forecast {
  let time = now;
  const forecasts = stages.map(({ name, soak, needsApproval, clusters, past }): StageForecast => {
    const courses = time < Infinity ? clusters.map((cluster) => courseOf(cluster, time)) : [];
    const starts = [past?.start, ...courses.map(({ start }) => start)].filter((start) => start !== undefined);
    const nodesEnd = Math.max(past?.nodesEnd ?? time, ...courses.map(({ end }) => end));
    const start = starts.length > 0 ? Math.min(...starts) : nodesEnd;
    const end = past?.end ?? Math.max(time, nodesEnd) + (starts.length > 0 ? soak : 0);
    const notes = courses.flatMap(({ notes }) => notes);
    if (starts.length === 0 && nodesEnd < Infinity) notes.push('It has no node to maintain.');
    else if (needsApproval) notes.unshift('If it is approved at once.');
    time = Math.max(time, end);
    return { name, startsAt: stamp(start), nodesEndAt: stamp(nodesEnd), endsAt: stamp(end), notes };
  });
  return { endsAt: stamp(time), stages: forecasts };
}

/** How long the nodes take with nothing to wait for but each other. */
export function timeAtWork(work: Pick<Agenda, 'budget' | 'drainAhead' | 'waves'>): Millis {
  return Math.round(courseOf({ name: '', agenda: { ...work, windows: [], closures: [], notice: 0 } }, 0).end);
}

function courseOf({ name, agenda, busyUntil = [], notBefore = 0 }: ClusterAhead, from: number): Course {
  if (!agenda) return { end: Infinity, notes: [`${name}: no times, as it or its worker does not answer.`] };
  const opening = openingsIn(calendarOfAgenda(agenda));
  const notes = new Set(agenda.isAtMost ? [`${name}: at the latest, as every node that may be due is counted.`] : []);
  /** In order, the latest first. */
  const busy = busyUntil.map((end) => Math.max(end, from)).sort((a, b) => b - a);
  let time = Math.max(from + agenda.notice, notBefore);
  let start: number | undefined;
  let tooLong = 0;

  for (const [index, { oneAtATime, batches }] of agenda.waves.entries()) {
    if (index > 0) time = Math.max(time, busy[0] ?? 0);
    const starts: number[] = [];
    for (const { count: amount, need, takes: whole, draining = 0 } of batches) {
      for (let turn = 0; turn < amount; turn++) {
        const free = Math.max(time, busy[oneAtATime ? 0 : agenda.budget - 1] ?? 0);
        const next = opening(free, need);
        if (!next) {
          tooLong += amount - turn;
          break;
        }
        if (next.at === Infinity)
          return { start, end: Infinity, notes: [`${name} is frozen until the freeze is removed.`] };
        if (next.after) notes.add(`${name} waits for ${next.after === 'freeze' ? 'a freeze to end' : 'a window'}.`);
        time = next.at;
        start ??= time;
        // It went ahead when the node that many before it had its turn, unless the calendar then held it back.
        const wentAt =
          oneAtATime || next.after || !agenda.drainAhead ? time : (starts.at(-agenda.drainAhead) ?? starts[0]);
        const takes = whole - Math.min(draining, whole, time - (wentAt ?? time));
        starts.push(time);
        while ((busy.at(-1) ?? Infinity) <= time) busy.pop();
        busy.splice(busy.findLastIndex((end) => end > time + takes) + 1, 0, time + takes);
      }
    }
  }
  if (start !== undefined && agenda.notice > 0) notes.add(`${name} gives notice first.`);
  if (tooLong > 0)
    notes.add(`${name}: no window is long enough for ${count(tooLong, 'node')}, which would be skipped.`);
  return { start, end: busy[0] ?? from, notes: [...notes] };
}

type Opening = (time: number, need: Millis) => { at: number; after?: 'window' | 'freeze' } | undefined;

/** For times that only grow. Time zones are slow, so the calendar is asked once an opening, and not once a node. */
function openingsIn(calendar: Calendar): Opening {
  let open = { from: Infinity, until: 0 };
  let tooLong = Infinity;
  return (time, need) => {
    if (need >= tooLong) return undefined;
    if (open.from <= time && time + need <= open.until) return { at: time };
    const admission = admit(calendar, time, need);
    if (admission.kind === 'wait') return { at: admission.until ?? Infinity, after: admission.cause };
    if (admission.kind === 'never') {
      tooLong = Math.min(need, admission.longest + 1);
      return undefined;
    }
    open = { from: time, until: admission.closesAt ?? Infinity };
    return { at: time };
  };
}

function stamp(time: number): Timestamp | null {
  return time < Infinity ? timestamp(Math.round(time)) : null;
}
