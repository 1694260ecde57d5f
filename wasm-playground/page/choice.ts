// Which call a place in the code stands for. A line in a loop or a function is many calls.

import type { Call, Finding, Mark, Spot, Timeline } from "./protocol";

/** Where a call's name starts. */
export type Site = Pick<Spot, "file" | "line" | "from">;

/** The cursor, and the lines of the statement around it. */
export interface Cursor extends Site {
  firstLine: number;
  lastLine: number;
}

export function isOnLine(site: Site | undefined, { file, line }: Site): boolean {
  return site !== undefined && site.line === line && site.file === file;
}

export function isAt(site: Site | undefined, other: Site): boolean {
  return isOnLine(site, other) && site?.from === other.from;
}

/** The calls that are made at a site, in order. */
export function roundsAt({ calls }: Timeline, site: Site): number[] {
  return calls.flatMap((call, number) => (isAt(call, site) ? number : []));
}

function siteAtCursor(calls: Call[], cursor: Cursor): Site | undefined {
  const { file, firstLine, lastLine } = cursor;
  const within = calls.filter(
    (it) => it.file === file && it.line >= firstLine && it.line <= lastLine,
  );
  const onLine = within.filter((call) => isOnLine(call, cursor));
  const order = (a: Site, b: Site) => a.line - b.line || a.from - b.from;
  const sites = (onLine.length > 0 ? onLine : within).sort(order);
  return sites.findLast((site) => order(site, cursor) <= 0) ?? sites[0];
}

/** Of many rounds: the chosen one, one that its finding involves, one with a finding, or the nearest. */
export function callAtCursor(
  timeline: Timeline,
  cursor: Cursor,
  chosen: number | undefined,
): number | undefined {
  const { calls, marks } = timeline;
  const site = siteAtCursor(calls, cursor);
  if (!site) return undefined;
  const related = marks.filter(({ call }) => call === chosen).flatMap((mark) => mark.related);
  const preferred = [chosen ?? -1, ...related, ...marks.map(({ call }) => call)];
  const distance = (call: number) => Math.abs(call - (chosen ?? 0));
  return (
    preferred.find((call) => isAt(calls[call], site)) ??
    roundsAt(timeline, site).sort((a, b) => distance(a) - distance(b))[0]
  );
}

function markOf({ calls, marks }: Timeline, { rule, spot, message }: Finding): Mark | undefined {
  const alike = marks.filter((mark) => mark.rule === rule && isOnLine(calls[mark.call], spot));
  return alike.find((mark) => mark.message === message) ?? alike[0];
}

/** The very call that one of a finding's places tells of. A caller stands for the finding's own. */
export function callOfPlace(timeline: Timeline, finding: Finding, spot: Spot): number | undefined {
  const mark = markOf(timeline, finding);
  if (!finding.related.some((it) => it.spot === spot)) return mark?.call;
  const onLine = mark?.related.filter((call) => isOnLine(timeline.calls[call], spot));
  return onLine?.find((call) => isAt(timeline.calls[call], spot)) ?? onLine?.[0];
}

/** The next call with a finding in that direction. It goes round at the ends. */
export function nextMarked(
  { marks }: Timeline,
  chosen: number | undefined,
  by: number,
): number | undefined {
  const calls = marks.map(({ call }) => call).sort((a, b) => (a - b) * by);
  return calls.find((call) => chosen !== undefined && (call - chosen) * by > 0) ?? calls[0];
}
