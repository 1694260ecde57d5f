// The state after the chosen call. Keeping it for every call would cost calls times objects, so the
// checker plays the program again for one block of calls at a time.

import { button, byId, type Child, fill, html, number, prose, sentence } from "../dom";
import type { Program, Row, Section, Timeline } from "../protocol";
import { type Checker, coalesced, reasonOf } from "../remote";

const BLOCK = 24;
const MOST_BLOCKS = 8;
const MARGIN = 12;

/** The states of one check. */
class States {
  readonly #blocks = new Map<number, Promise<Section[][]>>();

  constructor(
    private readonly checker: Checker,
    private readonly program: Program,
    readonly timeline: Timeline,
  ) {}

  async after(call: number): Promise<Section[]> {
    return (await this.#block(Math.floor(call / BLOCK)))[call % BLOCK] ?? [];
  }

  /** Gets the nearer neighbour ready, so that stepping does not stall at a block's end. */
  readAhead(call: number): void {
    const ahead = call + (call % BLOCK < BLOCK / 2 ? -BLOCK / 2 : BLOCK / 2);
    if (ahead < 0 || ahead >= this.timeline.calls.length) return;
    this.#block(Math.floor(ahead / BLOCK)).catch(() => undefined);
  }

  #block(block: number): Promise<Section[][]> {
    const [first, end] = [block * BLOCK, (block + 1) * BLOCK];
    const states = this.#blocks.get(block) ?? this.checker.call("states", this.program, first, end);
    this.#blocks.delete(block);
    this.#blocks.set(block, states);
    for (const old of [...this.#blocks.keys()].slice(0, -MOST_BLOCKS)) this.#blocks.delete(old);
    return states;
  }
}

export class StatePanel {
  readonly #panel = byId("state", HTMLElement);
  #states: States | undefined;
  #chosen: number | undefined;
  readonly refresh = coalesced(() => this.#render());

  constructor(
    private readonly checker: Checker,
    private readonly goTo: (call: number) => void,
  ) {}

  show(program: Program, timeline: Timeline | undefined): void {
    this.#states = timeline && new States(this.checker, program, timeline);
  }

  choose(call: number | undefined): void {
    this.#chosen = call;
    void this.refresh();
  }

  async #render(): Promise<void> {
    const [states, chosen] = [this.#states, this.#chosen];
    const call = chosen === undefined ? undefined : states?.timeline.calls[chosen];
    if (this.#panel.hidden) return;
    if (!states || !call || chosen === undefined) {
      const hint = "Click a call, or step through the timeline, to see what is alive after it.";
      return fill(this.#panel, html("p", { class: "dim" }, hint));
    }
    try {
      const sections = await states.after(chosen);
      const marks = states.timeline.marks.filter((mark) => mark.call === chosen);
      const returns = call.code !== undefined && `, which returns ${call.code}`;
      this.#replace(
        html(
          "p",
          { class: "moment" },
          "After ",
          html("code", {}, call.name),
          ` on line ${call.line}`,
          call.file !== undefined && ` of ${call.file}`,
          call.hangs ? ", which never returns" : returns,
        ),
        marks.map(({ severity, message }) =>
          html("p", { class: `flag ${severity}` }, sentence(message)),
        ),
        sections.map((section) => this.#section(section)),
      );
      if (chosen === this.#chosen) states.readAhead(chosen);
    } catch (error) {
      fill(this.#panel, html("p", {}, `The state cannot be shown: ${reasonOf(error)}.`));
    }
  }

  /** Keeps the focus on its row, and scrolls this panel, but not the page, to what changed. */
  #replace(...content: Child[]): void {
    const panel = this.#panel;
    const focused = panel.querySelector<HTMLElement>("button:focus");
    fill(panel, content);
    if (focused) {
      const isSame = (it: HTMLElement) => it.dataset.row === focused.dataset.row;
      ([...panel.querySelectorAll("button")].find(isSame) ?? panel).focus({ preventScroll: true });
    }
    const rows = [...panel.querySelectorAll<HTMLElement>(".removed, .changed")];
    const [first, last] = [rows[0], rows.at(-1)];
    if (!first || !last) return;
    const heading = panel.querySelector<HTMLElement>(".moment")?.offsetHeight ?? 0;
    const lowest = last.offsetTop + last.offsetHeight + MARGIN - panel.clientHeight;
    panel.scrollTop = Math.min(
      first.offsetTop - heading - MARGIN,
      Math.max(lowest, panel.scrollTop),
    );
  }

  #section({ title, rows, count }: Section): Child {
    const alive = rows.filter(({ change }) => change !== "removed").length;
    const shown = alive < count ? `${alive} of ${number(count)}` : `${count}`;
    return html(
      "section",
      { class: "objects" },
      html("h3", {}, title, count > 2 && html("span", {}, ` · ${shown}`)),
      html(
        "ul",
        {},
        rows.map((row) =>
          this.#row(
            row,
            rows.some((it) => it !== row && it.name === row.name),
          ),
        ),
      ),
    );
  }

  #row({ name, call, status, mood, details, change }: Row, hasNamesake: boolean): Child {
    const label = [
      prose(name.replace(/^the /, "")),
      hasNamesake && call !== null && html("small", {}, ` call ${number(call + 1)}`),
    ];
    const attributes = {
      class: "link name",
      title: "Go to its call",
      "data-row": `${name} ${call}`,
    };
    return html(
      "li",
      { class: change ?? undefined },
      call === null
        ? html("span", { class: "name" }, label)
        : button(attributes, () => this.goTo(call), label),
      change === "removed"
        ? html("span", { class: "pill quiet" }, "gone")
        : html("span", { class: `pill ${mood}` }, status),
      html("span", { class: "details" }, prose(details.join(" · "))),
    );
  }
}
