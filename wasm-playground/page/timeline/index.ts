// The timeline and the controls that step through it.

import { byId, counted, fill, html, number, onClick } from "../dom";
import type { Timeline } from "../protocol";
import { draw } from "./draw";
import {
  CHARACTER,
  callAt,
  LANE_HEIGHT,
  type Layout,
  layOut,
  leftOf,
  runOf,
  topOf,
} from "./layout";

const MARGIN = 8;
const PAGE = 20;

/** So many places on the slider can be told apart. */
const SLIDER_PLACES = 200;

/** `how` tells the stepping controls from a click on the picture, and from one on a finding there. */
export type Choose = (call: number, how: "step" | "click" | "finding") => void;

export class TimelineView {
  readonly #scroller = byId("lanes", HTMLElement);
  readonly #extent = byId("lanes-extent", HTMLElement);
  readonly #picture = byId("picture", SVGSVGElement);
  readonly #slider = byId("step-slider", HTMLInputElement);
  readonly #runs = byId("runs", HTMLSelectElement);
  #layout: Layout | undefined;
  #gutter = 0;
  #chosen: number | undefined;
  #isDrawPending = false;
  #pressed = { x: 0, y: 0 };

  constructor(private readonly choose: Choose) {
    onClick("step-back", () => this.step(-1));
    onClick("step-on", () => this.step(1));
    onClick("step-first", () => this.step(-Infinity));
    onClick("step-last", () => this.step(Infinity));
    this.#slider.addEventListener("input", () => choose(this.#slider.valueAsNumber, "step"));
    this.#runs.addEventListener("change", () => choose(Number(this.#runs.value), "click"));
    // A phone moves a tap's click to what it takes for the nearest target, but not its press.
    this.#picture.addEventListener("pointerdown", ({ clientX, clientY }) => {
      this.#pressed = { x: clientX, y: clientY };
    });
    this.#picture.addEventListener("click", () => this.#click());
    this.#scroller.addEventListener("keydown", (event) => this.#press(event));
    this.#scroller.addEventListener("scroll", () => this.#drawSoon());
    new ResizeObserver(() => this.#layOut(this.#layout?.timeline)).observe(this.#scroller);
  }

  show(timeline: Timeline | undefined, chosen: number | undefined): void {
    const runs = timeline?.runs ?? [];
    const option = ({ name, first }: Timeline["runs"][number]) =>
      html("option", { value: first }, name === null ? "top level" : `${name}()`);
    fill(this.#runs, runs.map(option));
    this.#runs.hidden = runs.length < 2;
    this.#slider.max = String(Math.max(0, (timeline?.calls.length ?? 0) - 1));
    this.#markSlider(timeline);
    this.#chosen = chosen;
    this.#layOut(timeline?.calls.length ? timeline : undefined);
    this.select(chosen);
  }

  select(chosen: number | undefined): void {
    this.#chosen = chosen;
    const layout = this.#layout;
    if (layout && chosen !== undefined && (chosen < layout.first || chosen >= layout.end)) {
      this.#layOut(layout.timeline);
    }
    this.#updateControls();
    this.#scrollToChosen();
    this.#drawSoon();
  }

  step(by: number): void {
    const count = this.#layout?.timeline.calls.length;
    if (count) this.choose(Math.min(Math.max((this.#chosen ?? -1) + by, 0), count - 1), "step");
  }

  #click(): void {
    const x = this.#pressed.x - this.#picture.getBoundingClientRect().left - this.#gutter;
    if (!this.#layout || x < 0) return;
    const target = document.elementFromPoint(this.#pressed.x, this.#pressed.y);
    const hit = target?.closest(".box, .edge, .reach")?.getAttribute("data-call");
    const call = hit ? Number(hit) : callAt(this.#layout, x + this.#scroller.scrollLeft - MARGIN);
    this.choose(call, this.#layout.marks.has(call) ? "finding" : "click");
  }

  #markSlider(timeline: Timeline | undefined): void {
    const last = Math.max(1, (timeline?.calls.length ?? 0) - 1);
    const places = new Map<number, string>();
    for (const { call, severity } of timeline?.marks ?? []) {
      const place = Math.round((call / last) * SLIDER_PLACES);
      if (places.get(place) !== "error") places.set(place, severity);
    }
    const mark = ([place, severity]: [number, string]) =>
      html("i", { class: severity, style: `left: ${(100 * place) / SLIDER_PLACES}%` });
    fill(byId("slider-marks", HTMLElement), [...places].map(mark));
  }

  #press(event: KeyboardEvent): void {
    const steps = {
      ArrowLeft: -1,
      ArrowRight: 1,
      PageUp: -PAGE,
      PageDown: PAGE,
      Home: -Infinity,
      End: Infinity,
    };
    const by = new Map(Object.entries(steps)).get(event.key);
    if (by === undefined || event.altKey) return;
    event.preventDefault();
    this.step(by);
  }

  #layOut(timeline: Timeline | undefined): void {
    const width = this.#scroller.clientWidth;
    const longest = (timeline?.lanes ?? []).reduce(
      (most, { name }) => Math.max(most, name.length),
      0,
    );
    this.#gutter = Math.round(Math.min(longest * CHARACTER + 30, width * 0.28, 200));
    const room = width - this.#gutter - 2 * MARGIN;
    const layout = timeline && layOut(timeline, runOf(timeline, this.#chosen ?? 0), room);
    this.#layout = layout;
    byId("no-calls", HTMLElement).hidden = layout !== undefined;
    this.#extent.style.width = `${layout ? leftOf(layout, layout.end) + this.#gutter + 2 * MARGIN : 0}px`;
    this.#extent.style.height = `${(layout?.lanes.length ?? 0) * LANE_HEIGHT}px`;
    this.#drawSoon();
  }

  #updateControls(): void {
    const [chosen, timeline] = [this.#chosen, this.#layout?.timeline];
    const count = timeline?.calls.length ?? 0;
    const call = chosen === undefined ? undefined : timeline?.calls[chosen];
    const position = call
      ? `Call ${number((chosen ?? 0) + 1)} of ${number(count)}`
      : counted(count, "call");
    const omitted = timeline?.omitted ? ` (${number(timeline.omitted)} more are not drawn)` : "";
    fill(
      byId("step-label", HTMLElement),
      position,
      omitted,
      call && [" ", html("code", {}, call.name)],
    );
    this.#slider.value = String(chosen ?? 0);
    this.#slider.ariaValueText = call ? `${position}, ${call.name}, line ${call.line}` : position;
    this.#runs.value = String(this.#layout?.first ?? 0);
    for (const id of ["step-first", "step-back", "step-on", "step-last", "export"]) {
      byId(id, HTMLButtonElement).disabled = count === 0;
    }
    this.#slider.disabled = count === 0;
  }

  #scrollToChosen(): void {
    const [layout, chosen, scroller] = [this.#layout, this.#chosen, this.#scroller];
    const call = chosen === undefined ? undefined : layout?.timeline.calls[chosen];
    if (!layout || !call || chosen === undefined) return;
    const [left, right] = [leftOf(layout, chosen), leftOf(layout, chosen + 1)];
    const room = scroller.clientWidth - this.#gutter - 2 * MARGIN;
    if (left < scroller.scrollLeft || right > scroller.scrollLeft + room) {
      // What led to a call matters more than what follows it.
      scroller.scrollLeft = Math.min(left, right - Math.max(room * 0.7, room - 240));
    }
    // If the call and its task do not both fit, the task wins.
    for (const lane of [call.lane, call.task?.lane ?? call.lane]) {
      const top = topOf(layout, lane);
      const highest = top + LANE_HEIGHT - scroller.clientHeight;
      scroller.scrollTop = Math.min(top, Math.max(highest, scroller.scrollTop));
    }
  }

  #drawSoon(): void {
    if (this.#isDrawPending) return;
    this.#isDrawPending = true;
    requestAnimationFrame(() => {
      this.#isDrawPending = false;
      const { scrollLeft, scrollTop: y, clientWidth, clientHeight } = this.#scroller;
      const width = Math.min(clientWidth, this.#extent.offsetWidth);
      const height = Math.min(clientHeight, this.#extent.offsetHeight);
      const [gutter, x] = [this.#gutter, scrollLeft - MARGIN];
      this.#picture.setAttribute("viewBox", `${x - gutter} ${y} ${width} ${height}`);
      this.#picture.setAttribute("width", String(width));
      this.#picture.setAttribute("height", String(height));
      const view = { x, y, width: width - gutter, height, gutter };
      fill(this.#picture, this.#layout && draw(this.#layout, view, this.#chosen));
    });
  }
}
