// The editor and the views of its check, which all follow one chosen call.

import { LANGUAGE_NAMES } from "./dialogs/gallery";
import type { RulesDialog } from "./dialogs/rules";
import { byId, fill, html } from "./dom";
import { Editor } from "./editor";
import { FindingsPanel } from "./panels/findings";
import { StatePanel } from "./panels/state";
import type { Outcome, Program, Reference, Spot } from "./protocol";
import { type Checker, coalesced, reasonOf } from "./remote";
import { setUpTabs, type Tab } from "./shell";
import { TimelineView } from "./timeline";

const TYPING_PAUSE_MILLISECONDS = 150;

function wholeLine(line: number): Spot {
  return { line, from: 0, to: 0 };
}

export class Workbench {
  readonly editor: Editor;
  readonly timeline: TimelineView;
  readonly showTab: (tab: Tab) => void;
  readonly #findings: FindingsPanel;
  readonly #state: StatePanel;
  readonly #language = byId("language", HTMLSelectElement);
  readonly #chip = byId("chip", HTMLSelectElement);
  readonly #checkNow = coalesced(() => this.#check());
  #outcome: Outcome | undefined;
  #chosen: number | undefined;
  /** Counts changes, so that the check of an older text is dropped. */
  #version = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  /** A text that was just loaded opens at its first finding, or else at this line. */
  #opening: { line: number | undefined } | undefined;

  constructor(
    private readonly checker: Checker,
    rules: RulesDialog,
    changed: (what: "text" | "settings") => void,
  ) {
    this.editor = new Editor(byId("editor", HTMLElement), {
      edited: () => {
        this.#opening = undefined;
        changed("text");
        this.checkSoon(TYPING_PAUSE_MILLISECONDS);
      },
      // The editor cannot be changed while it reports a change.
      movedTo: (line) => queueMicrotask(() => this.#chooseLine(line)),
    });
    this.#findings = new FindingsPanel({
      lineText: (line) => this.editor.lineText(line),
      goTo: (spot, rule) => this.#goTo(spot, rule),
      showRule: rules.showRule,
      explainCode: rules.showCode,
    });
    this.#state = new StatePanel(checker, (call) => this.#goToCall(call));
    this.showTab = setUpTabs(() => void this.#state.refresh());
    this.timeline = new TimelineView((call, isStep) => {
      this.#goToCall(call);
      if (isStep) this.showTab("state");
    });
    for (const select of [this.#language, this.#chip]) {
      select.addEventListener("change", () => {
        changed("settings");
        this.checkSoon();
      });
    }
  }

  get program(): Program {
    const language = this.#language.value as Program["language"];
    return { text: this.editor.text, language, chip: this.#chip.value };
  }

  learn(reference: Reference): void {
    const chosen = this.#chip.value;
    const options = reference.chips.map((chip) => html("option", {}, chip));
    fill(this.#chip, html("option", { value: "" }, "Default chip"), options);
    this.#chip.title = `The default is that of a //@ soc line, or else ${reference.defaultChip}`;
    this.#setChip(chosen);
    this.editor.learn(reference);
  }

  load({ text, language, chip }: Program, fixedLines: number[] = []): void {
    this.#language.value = language;
    this.#setChip(chip);
    this.editor.load(text, fixedLines);
    [this.#opening, this.#chosen] = [{ line: fixedLines[0] }, undefined];
    this.checkSoon();
  }

  checkSoon(delay = 0): void {
    this.#version += 1;
    byId("workbench", HTMLElement).ariaBusy = "true";
    clearTimeout(this.#timer);
    this.#timer = setTimeout(this.#checkNow, delay);
  }

  /** A link may name a chip that this release lacks. The check then says so. */
  #setChip(chip: string): void {
    const isListed = [...this.#chip.options].some(({ value }) => value === chip);
    if (!isListed) this.#chip.append(html("option", { value: chip }, chip.slice(0, 40)));
    this.#chip.value = chip;
  }

  async #check(): Promise<void> {
    const [program, version] = [this.program, this.#version];
    const result = await this.checker.call("check", program).catch(reasonOf);
    if (version !== this.#version) return;
    if (typeof result === "string") {
      this.#outcome = undefined;
      this.#findings.showFailure(result);
    } else {
      this.#outcome = JSON.parse(result.json) as Outcome;
      this.#findings.show(this.#outcome);
      this.editor.configure(result.language);
      const detected = program.language === "auto" && ` (${LANGUAGE_NAMES[result.language]})`;
      fill(byId("automatic", HTMLOptionElement), "Auto", detected);
    }
    this.editor.showFindings(this.#outcome);
    this.#state.show(program, this.#outcome?.timeline);
    this.#chooseAfterCheck();
    byId("workbench", HTMLElement).ariaBusy = "false";
  }

  #chooseAfterCheck(): void {
    const { findings = [], problems = [], timeline } = this.#outcome ?? {};
    const first = findings.find(({ severity }) => severity === "error") ?? findings[0];
    const line = this.#opening?.line;
    const spot =
      problems[0]?.spot ?? first?.spot ?? (line === undefined ? undefined : wholeLine(line));
    if (this.#opening && spot) this.editor.reveal(spot);
    this.#opening = undefined;
    this.#chosen = undefined;
    const chosen = this.#callOn(this.editor.cursorLine);
    this.timeline.show(timeline, chosen);
    this.#choose(chosen);
  }

  /** A line may run many times. One that draws a finding is preferred, unless another is chosen already. */
  #callOn(line: number, rule?: string): number | undefined {
    const { calls = [], marks = [] } = this.#outcome?.timeline ?? {};
    if (rule === undefined && calls[this.#chosen ?? -1]?.line === line) return this.#chosen;
    const mark = marks.find((it) => calls[it.call]?.line === line && (rule ?? it.rule) === it.rule);
    const first = calls.findIndex((call) => call.line === line);
    return mark?.call ?? (first < 0 ? undefined : first);
  }

  #chooseLine(line: number, rule?: string): void {
    const call = this.#callOn(line, rule);
    if (call !== undefined && call !== this.#chosen) this.#choose(call);
  }

  #goTo(spot: Spot, rule?: string): void {
    this.editor.reveal(spot);
    this.#chooseLine(spot.line, rule);
    // On a phone the editor is above the findings.
    byId("editor", HTMLElement).scrollIntoView({ block: "nearest" });
  }

  #goToCall(call: number): void {
    this.#choose(call);
    const line = this.#outcome?.timeline.calls[call]?.line;
    if (line !== undefined) this.editor.reveal(wholeLine(line));
  }

  #choose(call: number | undefined): void {
    this.#chosen = call;
    const line = this.#outcome?.timeline.calls[call ?? -1]?.line;
    const findings = this.#outcome?.findings.filter(({ spot }) => spot.line === line) ?? [];
    this.editor.choose(
      line,
      findings.flatMap(({ related }) => related.map(({ spot }) => spot)),
    );
    this.#findings.choose(line);
    this.#state.choose(call);
    this.timeline.select(call);
  }
}
