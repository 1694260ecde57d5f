// The state after the chosen call. Keeping it for every call would cost calls times objects, so the
// checker plays the program again for one block of calls at a time.

import { button, byId, type Child, fill, html, number, prose, sentence } from "../dom";
import type { Program, Row, Section, Timeline } from "../protocol";
import { type Checker, coalesced, reasonOf } from "../remote";

const BLOCK = 48;
const MOST_BLOCKS = 8;

/** The states of one check. */
class States {
  /** Each block starts one call early, to show what its first call changed. */
  readonly #blocks = new Map<number, Promise<Section[][]>>();

  constructor(
    private readonly checker: Checker,
    private readonly program: Program,
    readonly timeline: Timeline,
  ) {}

  async around(call: number): Promise<{ before: Section[]; after: Section[] }> {
    const block = Math.floor(call / BLOCK);
    const states = await this.#block(block);
    const index = call - Math.max(0, block * BLOCK - 1);
    return { before: states[index - 1] ?? [], after: states[index] ?? [] };
  }

  /** Gets the nearer neighbour ready, so that stepping does not stall at a block's end. */
  readAhead(call: number): void {
    const ahead = call + (call % BLOCK < BLOCK / 2 ? -BLOCK / 2 : BLOCK / 2);
    if (ahead < 0 || ahead >= this.timeline.calls.length) return;
    this.#block(Math.floor(ahead / BLOCK)).catch(() => undefined);
  }

  #block(block: number): Promise<Section[][]> {
    const [first, end] = [Math.max(0, block * BLOCK - 1), (block + 1) * BLOCK];
    const states =
      this.#blocks.get(block) ??
      this.checker.call("states", this.program, first, end).then(JSON.parse);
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
      const { before, after } = await states.around(chosen);
      const known = new Set(before.flatMap(({ rows }) => rows.map((row) => JSON.stringify(row))));
      const marks = states.timeline.marks.filter((mark) => mark.call === chosen);
      const returns = call.code !== undefined && `, which returns ${call.code}`;
      fill(
        this.#panel,
        html(
          "p",
          { class: "moment" },
          "After ",
          html("code", {}, call.name),
          ` on line ${call.line}`,
          returns,
        ),
        marks.map(({ severity, message }) =>
          html("p", { class: `flag ${severity}` }, sentence(message)),
        ),
        after.map((section) => this.#section(section, known)),
      );
      if (chosen === this.#chosen) states.readAhead(chosen);
    } catch (error) {
      fill(this.#panel, html("p", {}, `The state cannot be shown: ${reasonOf(error)}.`));
    }
  }

  #section({ title, rows, more }: Section, known: Set<string>): Child {
    const shown = more > 0 ? `${rows.length} of ${number(rows.length + more)}` : `${rows.length}`;
    return html(
      "section",
      { class: "objects" },
      html("h3", {}, title, rows.length > 2 && html("span", {}, ` · ${shown}`)),
      html(
        "ul",
        {},
        rows.map((row) => this.#row(row, !known.has(JSON.stringify(row)))),
      ),
    );
  }

  #row({ name, call, status, mood, details }: Row, hasChanged: boolean): Child {
    const label = prose(name.replace(/^the /, ""));
    return html(
      "li",
      { class: hasChanged && "changed" },
      call === null
        ? html("span", { class: "name" }, label)
        : button({ class: "link name", title: "Go to its call" }, () => this.goTo(call), label),
      html("span", { class: `pill ${mood}` }, status),
      html("span", { class: "details" }, prose(details.join(" · "))),
    );
  }
}
