// Where the calls of one run stand. Each call has a column; nothing was timed.

import type { Call, Edge, Lane, Mark, Span, Timeline } from "../protocol";

export const LANE_HEIGHT = 42;
export const BOX_HEIGHT = 22;
export const GAP = 6;
/** Of the 11 px monospace type in the boxes. */
export const CHARACTER = 6.7;
const PADDING = 14;
const LONGEST_LABEL = 26;

export interface Stretch {
  lane: number;
  from: number;
  /** The first call after it. */
  to: number;
}

export interface Layout {
  timeline: Timeline;
  /** The run's calls are those from `first` up to `end`. */
  first: number;
  end: number;
  /** The run's lanes, from the top. */
  lanes: Lane[];
  rows: Map<number, number>;
  /** The left edge of each column, and then the right edge of the last. */
  columns: Float64Array;
  /** The calls that show their name. The others show only their line. */
  named: Set<number>;
  /** Where a stream may still be running, or a thread is blocked. */
  busy: Stretch[];
  /** Where a thread is blocked for ever. */
  hung: Stretch[];
  /** The calls that such a thread would have made afterwards. */
  unreached: Set<number>;
  edges: Edge[];
  spans: Span[];
  marks: Map<number, Mark[]>;
}

export function clipped(text: string, most = LONGEST_LABEL): string {
  return text.length > most ? `${text.slice(0, most - 1)}…` : text;
}

/** Every name has the same beginning, and room is short. */
export function shortName({ name }: Call): string {
  const beginning = /^\/\/@ |^acl(\.\w+\.|\.|rt|mdlRI(Capture(?=Task))?|mdl|prof)/;
  return clipped(name.replace(beginning, "") || name);
}

export function runOf({ runs }: Timeline, call: number): number {
  return Math.max(
    0,
    runs.findLastIndex(({ first }) => first <= call),
  );
}

function widthOf(call: Call, isNamed: boolean): number {
  const line = String(call.line).length;
  const own = isNamed ? line + 1 + shortName(call).length : Math.max(line, 2);
  const characters = Math.max(own, clipped(call.task?.label ?? "").length);
  return Math.ceil(characters * CHARACTER) + (isNamed ? PADDING : PADDING / 2) + GAP;
}

function hangs(calls: Call[], first: number): Pick<Layout, "hung" | "unreached"> {
  const [hung, unreached] = [new Map<number, Stretch>(), new Set<number>()];
  calls.forEach(({ lane, hangs }, index) => {
    if (hung.has(lane)) unreached.add(first + index);
    else if (hangs) hung.set(lane, { lane, from: first + index, to: first + calls.length });
  });
  return { hung: [...hung.values()], unreached };
}

/** `never` tells the calls that do not end, and so end no task. */
function busyStretches(
  { calls }: Timeline,
  first: number,
  end: number,
  never: (call: number) => boolean,
): Stretch[] {
  const [stretches, latest] = [[] as Stretch[], new Map<number, Stretch>()];
  const add = (lane: number, from: number, to: number) => {
    const open = latest.get(lane);
    if (open && open.to > from) {
      open.to = Math.max(open.to, to);
      return;
    }
    const stretch = { lane, from, to };
    stretches.push(stretch);
    latest.set(lane, stretch);
  };
  calls.slice(first, end).forEach(({ task, lane, returned }, index) => {
    if (never(first + index)) return;
    const over = task?.over ?? end;
    if (task && !task.captured) add(task.lane, first + index, never(over) ? end : over);
    if (returned !== undefined) add(lane, first + index, returned + 1);
  });
  return stretches;
}

/** A helper or a loop may make many streams through one variable. */
function numbered(lanes: Lane[]): Lane[] {
  const counts = new Map<string, number>();
  return lanes.map((lane) => {
    const count = (counts.get(lane.name) ?? 0) + 1;
    counts.set(lane.name, count);
    return count > 1 ? { ...lane, name: `${lane.name} (${count})` } : lane;
  });
}

/** `room` is the width that can be filled without scrolling. */
export function layOut(timeline: Timeline, run: number, room: number): Layout {
  const first = timeline.runs[run]?.first ?? 0;
  const end = timeline.runs[run + 1]?.first ?? timeline.calls.length;
  const calls = timeline.calls.slice(first, end);
  const isInside = ({ from }: { from: number }) => from >= first && from < end;
  const { hung, unreached } = hangs(calls, first);
  const never = (call: number) => unreached.has(call) || hung.some(({ from }) => from === call);
  const happens = ({ kind, from, to }: Edge) => kind === "race" || !(never(from) || never(to));
  const edges = timeline.edges.filter((edge) => isInside(edge) && happens(edge));
  const spans = timeline.spans.filter(isInside);

  const own = [...timeline.lanes.entries()].filter(([, lane]) => lane.run === run);
  own.sort(([, a], [, b]) => Number(a.kind === "stream") - Number(b.kind === "stream"));

  const marks = new Map<number, Mark[]>();
  for (const mark of timeline.marks) marks.set(mark.call, [...(marks.get(mark.call) ?? []), mark]);

  // Setting up and tearing down give way to the calls that the picture is about.
  const named = new Set([
    ...marks.keys(),
    ...[...edges, ...spans].flatMap((it) => [it.from, it.to]),
  ]);
  const namesFit = calls.reduce((sum, call) => sum + widthOf(call, true), 0) <= room;
  calls.forEach((call, index) => {
    if (call.task || namesFit) named.add(first + index);
  });

  const widths = calls.map((call, index) => widthOf(call, named.has(first + index)));
  const needed = widths.reduce((sum, width) => sum + width, 0);
  const stretch = Math.min(Math.max(room / needed, 1), 1.5);
  const columns = new Float64Array(calls.length + 1);
  widths.forEach((width, index) => {
    columns[index + 1] = (columns[index] ?? 0) + Math.floor(width * stretch);
  });

  const lanes = numbered(own.map(([, lane]) => lane));
  const rows = new Map(own.map(([lane], row) => [lane, row]));
  const busy = busyStretches(timeline, first, end, never);
  return {
    timeline,
    first,
    end,
    lanes,
    rows,
    columns,
    named,
    busy,
    hung,
    unreached,
    edges,
    spans,
    marks,
  };
}

export function leftOf({ columns, first }: Layout, call: number): number {
  return columns[call - first] ?? 0;
}

export function topOf({ rows }: Layout, lane: number): number {
  return (rows.get(lane) ?? 0) * LANE_HEIGHT;
}

/** The call whose column holds `x`, or the nearest. */
export function callAt(layout: Layout, x: number): number {
  let [low, high] = [layout.first, layout.end - 1];
  while (low < high) {
    const middle = Math.ceil((low + high) / 2);
    if (leftOf(layout, middle) <= x) low = middle;
    else high = middle - 1;
  }
  return low;
}
