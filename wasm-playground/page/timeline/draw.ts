// Draws the part of a timeline that is in view, so that its cost does not grow with the program.

import { type Child, svg } from "../dom";
import type { Call, Edge, Span } from "../protocol";
import {
  BOX_HEIGHT,
  CHARACTER,
  callAt,
  clipped,
  GAP,
  LANE_HEIGHT,
  type Layout,
  leftOf,
  type Stretch,
  shortName,
  topOf,
} from "./layout";

const INSET = (LANE_HEIGHT - BOX_HEIGHT) / 2;
const MOST_EDGES = 200;
const SPAN_NAMES = { capture: "capture", group: "task group", update: "update" };

/** In the layout's coordinates. The lanes' names take `gutter` pixels to the left of `x`. */
export interface View {
  x: number;
  y: number;
  width: number;
  height: number;
  gutter: number;
}

function columnsOf(layout: Layout, from: number, end: number) {
  const x = leftOf(layout, from);
  return { x, width: leftOf(layout, end) - x };
}

function box(layout: Layout, number: number, lane: number, style: string, ...label: Child[]) {
  const { x, width } = columnsOf(layout, number, number + 1);
  const y = topOf(layout, lane) + INSET;
  return svg(
    "g",
    { class: `box ${style}`, "data-call": number },
    svg("rect", { x: x + GAP / 2, y, width: width - GAP, height: BOX_HEIGHT, rx: 5 }),
    svg("text", { x: x + width / 2, y: y + BOX_HEIGHT / 2 }, label),
  );
}

function drawCall(layout: Layout, number: number, call: Call, isChosen: boolean): Child {
  const { task, line, name, code } = call;
  const marks = layout.marks.get(number) ?? [];
  const worst = marks.find(({ severity }) => severity === "error") ?? marks[0];
  const isUnreached = layout.unreached.has(number);
  const style = [worst?.severity, isChosen && "chosen", isUnreached && "unreached"]
    .filter(Boolean)
    .join(" ");
  const label = [
    svg("tspan", { class: "line" }, String(line)),
    layout.named.has(number) && ` ${shortName(call)}`,
  ];
  const boxes = [box(layout, number, call.lane, `call ${style}`, label)];
  if (task) {
    const kind = `task ${task.kind} ${task.captured ? "captured" : ""} ${style}`;
    boxes.push(box(layout, number, task.lane, kind, clipped(task.label)));
  }
  const about = [
    `${name}, line ${line}${code === undefined ? "" : `, returns ${code}`}`,
    ...(isUnreached ? ["never made, since its thread hangs before it"] : []),
    ...(task?.uses ?? []),
    ...marks.map(({ severity, message }) => `${severity}: ${message}`),
  ];
  for (const it of boxes) it.prepend(svg("title", {}, about.join("\n").replaceAll("`", "")));
  return boxes;
}

function drawSpan(layout: Layout, { kind, lane, from, to }: Span): Child {
  const { x, width } = columnsOf(layout, from, to + 1);
  const [top, inset] = [topOf(layout, lane), kind === "capture" ? 3 : 6];
  const bounds = {
    x: x + inset,
    y: top + inset,
    width: width - 2 * inset,
    height: LANE_HEIGHT - 2 * inset,
  };
  // A stream that joins a capture has its wait where the name would stand.
  const hasRoom = layout.timeline.calls[from]?.task?.lane !== lane;
  return svg(
    "g",
    { class: `span ${kind}`, "data-call": from },
    svg("rect", { ...bounds, rx: 7 }),
    hasRoom && svg("text", { x: x + 14, y: top + LANE_HEIGHT / 2 }, SPAN_NAMES[kind]),
  );
}

/** Its base is below the tip if `side` is 1, and above if it is -1. */
function arrowhead(x: number, y: number, side: number): Child {
  return svg("polygon", { points: `${x},${y} ${x - 4},${y + side * 7} ${x + 4},${y + side * 7}` });
}

function drawEdge(
  layout: Layout,
  { kind, from, to }: Edge,
  chosen: number | undefined,
): SVGElement {
  const style = `edge ${kind} ${chosen === from || chosen === to ? "chosen" : ""}`;
  const attributes = { class: style, "data-call": to, "data-from": from };
  const end = (number: number, onThread: boolean) => {
    const call = layout.timeline.calls[number];
    const { x, width } = columnsOf(layout, number, number + 1);
    const lane = (onThread ? undefined : call?.task?.lane) ?? call?.lane ?? 0;
    return { x: x + width / 2, y: topOf(layout, lane) + LANE_HEIGHT / 2 };
  };
  const [a, b] = [end(from, false), end(to, kind === "sync" || kind === "callback")];
  if (kind === "sync") {
    // It rises where the stream's grey bar ends.
    const { x } = end(layout.timeline.calls[to]?.returned ?? to, true);
    const tip = b.y + (x === b.x ? BOX_HEIGHT / 2 : 4);
    return svg(
      "g",
      attributes,
      svg("path", { d: `M${x} ${a.y + 4}V${tip}` }),
      arrowhead(x, tip, 1),
    );
  }
  // An edge leaves and arrives upright, and runs level between two lanes.
  const [leaves, arrives] = a.y === b.y ? [1, 1] : a.y < b.y ? [1, -1] : [-1, 1];
  const [y1, y2] = [a.y + (leaves * BOX_HEIGHT) / 2, b.y + (arrives * BOX_HEIGHT) / 2];
  const level = kind === "race" ? y2 + arrives * INSET : y2 + arrives * (INSET + 2);
  const turn = Math.sign(b.x - a.x) * 6;
  const path = [
    `M${a.x} ${y1}V${level - leaves * 6}`,
    `Q${a.x} ${level} ${a.x + turn} ${level}H${b.x - turn}`,
    `Q${b.x} ${level} ${b.x} ${level - arrives * 6}V${y2}`,
  ];
  const middle = (a.x + b.x) / 2;
  const ending =
    kind === "race"
      ? [
          svg("circle", { cx: a.x, cy: y1, r: 3 }),
          svg("circle", { cx: b.x, cy: y2, r: 3 }),
          svg("rect", { x: middle - 19, y: level - 7, width: 38, height: 14, rx: 7 }),
          svg("text", { x: middle, y: level }, "race"),
        ]
      : arrowhead(b.x, y2, arrives);
  return svg("g", attributes, svg("path", { d: path.join("") }), ending);
}

/** A race's dashes are too thin for a finger. This lies below the boxes, which keep their own taps. */
function reachOf(edge: SVGElement): Child {
  const d = edge.querySelector("path")?.getAttribute("d") ?? "";
  return svg("path", { class: "reach", d, "data-call": edge.dataset.call });
}

function drawHang(layout: Layout, { lane, from, to }: Stretch): Child {
  const { x, width } = columnsOf(layout, from, to);
  const y = topOf(layout, lane) + LANE_HEIGHT - INSET / 2;
  return svg(
    "g",
    { class: "hang", "data-call": from },
    svg("path", { d: `M${x + GAP} ${y}h${width - GAP}` }),
    svg("text", { x: x + GAP, y: topOf(layout, lane) + INSET / 2 }, "never returns"),
  );
}

function drawLanes(layout: Layout, { x, y, width, height, gutter }: View): [Child, Child] {
  const first = Math.floor(y / LANE_HEIGHT);
  const lanes = layout.lanes.slice(first, Math.ceil((y + height) / LANE_HEIGHT));
  const topAt = (index: number) => (first + index) * LANE_HEIGHT;
  const rails = lanes.map((_, index) =>
    svg("path", { class: "rail", d: `M${x} ${topAt(index) + LANE_HEIGHT / 2}h${width}` }),
  );
  const names = lanes.map(({ name, kind }, index) =>
    svg(
      "text",
      { class: `lane ${kind}`, x: x - gutter + 14, y: topAt(index) + LANE_HEIGHT / 2 },
      svg("title", {}, name),
      clipped(name, Math.floor((gutter - 20) / CHARACTER)),
    ),
  );
  return [
    rails,
    [svg("rect", { class: "gutter", x: x - gutter, y, width: gutter, height }), names],
  ];
}

export function draw(layout: Layout, view: View, chosen: number | undefined): Child {
  const [first, last] = [callAt(layout, view.x), callAt(layout, view.x + view.width)];
  const isInView = ({ from, to }: { from: number; to: number }) =>
    Math.min(from, to) <= last && Math.max(from, to) >= first;
  const isOnLaneInView = (it: { lane: number; from: number; to: number }) => {
    const top = topOf(layout, it.lane);
    return isInView(it) && top + LANE_HEIGHT > view.y && top < view.y + view.height;
  };
  // Of many edges, those that merely pass through are left out.
  const crossing = layout.edges.filter(isInView);
  const endsInView = (edge: Edge) => [edge.from, edge.to].some((it) => it >= first && it <= last);
  const edges = crossing.length > MOST_EDGES ? crossing.filter(endsInView) : crossing;

  const cursor =
    chosen !== undefined &&
    svg("rect", {
      class: "cursor",
      ...columnsOf(layout, chosen, chosen + 1),
      y: view.y,
      height: view.height,
    });
  const busy = layout.busy.filter(isOnLaneInView).map(({ lane, from, to }) => {
    const { x, width } = columnsOf(layout, from, to);
    const reach = to < layout.end ? columnsOf(layout, to, to + 1).width / 2 : 0;
    const y = topOf(layout, lane) + LANE_HEIGHT / 2 - 4;
    return svg("rect", {
      class: "busy",
      x: x + GAP,
      y,
      width: width + reach - GAP,
      height: 8,
      rx: 4,
    });
  });
  const calls = layout.timeline.calls
    .slice(first, last + 1)
    .map((call, index) => drawCall(layout, first + index, call, first + index === chosen));
  const races = edges
    .filter(({ kind }) => kind === "race")
    .slice(0, MOST_EDGES)
    .map((it) => drawEdge(layout, it, chosen));
  const [rails, names] = drawLanes(layout, view);
  return [
    cursor,
    rails,
    layout.spans.filter(isOnLaneInView).map((span) => drawSpan(layout, span)),
    busy,
    edges
      .slice(0, MOST_EDGES)
      .filter(({ kind }) => kind !== "race")
      .map((it) => drawEdge(layout, it, chosen)),
    layout.hung.filter(isOnLaneInView).map((it) => drawHang(layout, it)),
    races.map(reachOf),
    calls,
    races,
    names,
  ];
}
