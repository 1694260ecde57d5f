// The editor and the views of its check, which all follow one chosen call.

import { callAtCursor, callOfPlace, isAt, isOnLine, nextMarked, roundsAt } from "./choice";
import { LANGUAGE_NAMES } from "./dialogs/gallery";
import type { RulesDialog } from "./dialogs/rules";
import { button, byId, fill, html } from "./dom";
import { Editor, type Paste } from "./editor";
import { countFindingsByFile, listAttachments } from "./files/lists";
import { FindingsPanel } from "./panels/findings";
import { StatePanel } from "./panels/state";
import type {
  Attachment,
  Finding,
  Outcome,
  Program,
  Reference,
  SourceFile,
  Spot,
} from "./protocol";
import { bytesOf, type Checker, coalesced, reasonOf } from "./remote";
import { notify, setUpTabs, type Tab } from "./shell";
import { TimelineView } from "./timeline";

const TYPING_PAUSE_MILLISECONDS = 150;

export interface WorkbenchEvents {
  /** The user changed the program. */
  changed(): void;
  openLog(content: Blob): void;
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
  #attachments: Attachment[] = [];
  #pickedChip = "";
  #outcome: Outcome | undefined;
  #chosen: number | undefined;
  /** Which of the calls at the editor's followed place was chosen. It outlasts edits. */
  #round = 0;
  /** Counts changes, so that the check of an older text is dropped. */
  #version = 0;
  #checkedVersion = 0;
  #timer: ReturnType<typeof setTimeout> | undefined;
  /** Ends once it is known whether the last paste was a log. */
  #pasting: Promise<void> | undefined;
  /** A text that was just loaded opens at its first finding, or else at this line. */
  #opening: { line: number | undefined } | undefined;

  constructor(
    private readonly checker: Checker,
    rules: RulesDialog,
    private readonly events: WorkbenchEvents,
  ) {
    this.editor = new Editor(byId("editor", HTMLElement), {
      edited: () => {
        this.#opening = undefined;
        this.#changed(TYPING_PAUSE_MILLISECONDS);
      },
      // The editor cannot be changed while it reports a change.
      moved: () => queueMicrotask(() => this.#isFresh && this.#followCursor()),
      pasted: (paste) => {
        // If the checker cannot be reached, the check says so.
        this.#pasting = this.#divertLog(paste).catch(() => undefined);
      },
    });
    this.#findings = new FindingsPanel({
      lineText: (spot) => this.editor.lineText(spot),
      goTo: (spot, finding) => {
        this.#goTo(spot, finding);
        this.editor.bringIntoView();
      },
      // The lines of an older check may have moved.
      applyFix: (fix) => this.#isFresh && this.editor.insert(fix),
      showRule: rules.showRule,
      explainCode: rules.showCode,
    });
    this.#state = new StatePanel(checker, (call) => this.#goToCall(call));
    this.showTab = setUpTabs(() => void this.#state.refresh());
    this.timeline = new TimelineView((call, how) => {
      this.#goToCall(call);
      if (how === "finding") this.editor.bringIntoView();
      // A panel that is hidden loses the focus.
      if (how === "step" && !document.activeElement?.closest(".panel")) this.showTab("state");
    });
    this.#language.addEventListener("change", () => this.#changed());
    this.#chip.addEventListener("change", () => {
      this.#pickedChip = this.#chip.value;
      this.#changed();
    });
  }

  get program(): Program {
    const language = this.#language.value as Program["language"];
    return {
      files: this.editor.files,
      attachments: this.#attachments,
      language,
      chip: this.#chip.value,
    };
  }

  get outcome(): Outcome | undefined {
    return this.#outcome;
  }

  /** The chip, if the user picked it, and it did not come with a link or a draft. */
  get pickedChip(): string {
    return this.#pickedChip === this.#chip.value ? this.#pickedChip : "";
  }

  get #isFresh(): boolean {
    return this.#checkedVersion === this.#version;
  }

  learn(reference: Reference): void {
    const chosen = this.#chip.value;
    const options = reference.chips.map((chip) => html("option", {}, chip));
    fill(this.#chip, html("option", { value: "" }, "Default chip"), options);
    this.#chip.title = `The default is that of a //@ soc line, or else ${reference.defaultChip}`;
    this.#setChip(chosen);
    this.editor.learn(reference);
  }

  load(program: Program, shownFile: string | undefined, fixedLines: number[] = []): void {
    this.#language.value = program.language;
    this.#setChip(program.chip);
    this.#setAttachments(program.attachments);
    this.editor.load(program.files, shownFile, fixedLines);
    [this.#opening, this.#chosen] = [{ line: fixedLines[0] }, undefined];
    this.#checkSoon();
  }

  /** An attachment replaces the one of its name. */
  add(files: SourceFile[], attachments: Attachment[]): void {
    const others = this.#attachments.filter(
      ({ name }) => !attachments.some((it) => it.name === name),
    );
    this.#setAttachments([...others, ...attachments]);
    if (files.length > 0) this.editor.add(files);
    this.#changed();
  }

  stepToFinding(by: number): void {
    const call = this.#outcome && nextMarked(this.#outcome.timeline, this.#chosen, by);
    if (call !== undefined) this.#goToCall(call);
  }

  #changed(delay = 0): void {
    this.events.changed();
    this.#checkSoon(delay);
  }

  #checkSoon(delay = 0): void {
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

  #setAttachments(attachments: Attachment[]): void {
    this.#attachments = attachments;
    listAttachments(attachments, (name) => {
      this.#setAttachments(attachments.filter((it) => it.name !== name));
      this.#changed();
    });
  }

  async #divertLog({ text, takeBack }: Paste): Promise<void> {
    const content = new Blob([text]);
    if (!(await this.checker.call("isLog", await bytesOf(content)))) return;
    const pasteAgain = takeBack();
    if (!pasteAgain) return;
    this.events.openLog(content);
    notify(
      "offer",
      "That is a log, so it is explained, and the program is unchanged. ",
      button({ class: "link" }, pasteAgain, "Paste it into the program"),
    );
  }

  async #check(): Promise<void> {
    await this.#pasting;
    const [program, version] = [this.program, this.#version];
    const parse = (json: string): Outcome => JSON.parse(json);
    const result = await this.checker.call("check", program).then(parse, reasonOf);
    if (version !== this.#version) return;
    this.#checkedVersion = version;
    this.#language.disabled = program.files.length > 1;
    if (typeof result === "string") {
      this.#outcome = undefined;
      this.#findings.showFailure(result);
    } else {
      this.#outcome = result;
      this.#findings.show(result);
      const detected = program.language === "auto" && ` (${LANGUAGE_NAMES[result.language]})`;
      fill(byId("automatic", HTMLOptionElement), "Auto", detected);
    }
    countFindingsByFile(this.#outcome);
    this.editor.showOutcome(this.#outcome);
    this.#state.show(program, this.#outcome?.timeline);
    this.#chooseAfterCheck();
    byId("workbench", HTMLElement).ariaBusy = "false";
  }

  #chooseAfterCheck(): void {
    const { findings = [], problems = [], timeline } = this.#outcome ?? {};
    const [opening, site] = [this.#opening, this.editor.followed];
    const rounds = timeline && site ? roundsAt(timeline, site) : [];
    const kept = rounds[this.#round] ?? rounds.at(-1);
    this.#opening = undefined;
    this.timeline.show(timeline, kept);
    this.#show(kept);

    const first = findings.find(({ severity }) => severity === "error") ?? findings[0];
    if (opening && problems[0]?.spot) this.#goTo(problems[0].spot);
    else if (opening && first) this.#goTo(first.spot, first);
    else if (opening?.line) this.#goTo({ line: opening.line, from: 0, to: 0 });
    else this.#followCursor();
  }

  #followCursor(): void {
    const timeline = this.#outcome?.timeline;
    const call = timeline && callAtCursor(timeline, this.editor.cursor, this.#chosen);
    if (call !== undefined && call !== this.#chosen) this.#choose(call);
  }

  #goTo(spot: Spot, finding?: Finding): void {
    this.editor.reveal(spot);
    const timeline = this.#outcome?.timeline;
    const call = timeline && finding && callOfPlace(timeline, finding, spot);
    if (call === undefined) this.#followCursor();
    else this.#choose(call);
  }

  #goToCall(call: number): void {
    const site = this.#outcome?.timeline.calls[call];
    if (site) this.editor.reveal({ ...site, to: site.from + 1 });
    this.#choose(call);
  }

  #choose(call: number): void {
    const calls = this.#outcome?.timeline.calls ?? [];
    const site = calls[call];
    if (site && this.#isFresh) {
      this.editor.follow(site);
      this.#round = calls.slice(0, call).filter((it) => isAt(it, site)).length;
    }
    this.#show(call);
  }

  #show(call: number | undefined): void {
    this.#chosen = call;
    const site = this.#outcome?.timeline.calls[call ?? -1];
    const findings = this.#outcome?.findings.filter(({ spot }) => isOnLine(site, spot)) ?? [];
    this.editor.choose(
      site,
      findings.flatMap(({ related }) => related.map(({ spot }) => spot)),
    );
    this.#findings.choose(site);
    this.#state.choose(call);
    this.timeline.select(call);
  }
}
