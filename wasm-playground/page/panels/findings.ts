import type { Site } from "../choice";
import {
  button,
  byId,
  type Child,
  counted,
  fill,
  html,
  listed,
  number,
  prose,
  sentence,
} from "../dom";
import type { Finding, Fix, Outcome, Problem, Skipped, Spot } from "../protocol";

const CARDS_AT_ONCE = 40;
const MOST_CALLERS = 4;
const MOST_SKIPPED = 40;

export interface FindingActions {
  lineText(spot: Spot): string;
  goTo(spot: Spot, finding?: Finding): void;
  applyFix(fix: Fix): void;
  showRule(name: string): void;
  explainCode(code: number): void;
}

export function ruleLink(name: string, show: (name: string) => void): HTMLElement {
  return button({ class: "link rule", title: "Read this rule's page" }, () => show(name), name);
}

function placeName({ file, line }: Site): string {
  return file === undefined ? `line ${line}` : `${file}:${line}`;
}

function verdict({
  skipped,
  problems,
  errors,
  warnings,
  calls,
}: Outcome): [mood: string, title: string, detail: string] {
  const found = [
    errors > 0 && counted(errors, "error"),
    warnings > 0 && counted(warnings, "warning"),
  ];
  const counts = found.filter(Boolean).join(", ");
  if (problems.length > 0) {
    const title = calls > 0 ? "Checking stopped early" : "Not checked";
    return ["error", title, counts ? `${counts} before that` : "the text cannot be read"];
  }
  const places = listed(skipped.map(({ spot, reason }) => (spot ? placeName(spot) : reason)));
  const detail = `in ${counted(calls, "call")}${places && `; not checked in full: ${places}`}`;
  if (counts) return [errors > 0 ? "error" : "warning", counts, detail];
  if (calls === 0) return ["empty", "No AscendCL call found", "so nothing was checked"];
  if (places) return ["warning", "Partly checked", `No misuse found ${detail}`];
  return ["clean", "No misuse found", detail];
}

export class FindingsPanel {
  readonly #list = byId("finding-list", HTMLElement);
  #outcome: Outcome | undefined;
  #shown = CARDS_AT_ONCE;
  #chosen: Site | undefined;

  constructor(private readonly actions: FindingActions) {}

  show(outcome: Outcome): void {
    [this.#outcome, this.#shown] = [outcome, CARDS_AT_ONCE];
    const [mood, title, detail] = verdict(outcome);
    this.#announce(
      mood,
      title,
      detail,
      outcome.errors + outcome.warnings + outcome.problems.length,
    );
    this.#render();
  }

  showFailure(reason: string): void {
    this.#outcome = undefined;
    this.#announce("error", "The checker failed", "", 0);
    const advice =
      "Your text is kept, and the next edit tries again. The aclguard command can check larger programs.";
    fill(this.#list, html("p", {}, sentence(`${reason}.`)), html("p", { class: "dim" }, advice));
  }

  /** Lifts the findings on a line, and scrolls this panel, but not the page, to the first. */
  choose(site: Site | undefined): void {
    this.#chosen = site;
    const place = site ? placeName(site) : "";
    const cards = [...this.#list.querySelectorAll<HTMLElement>(".card")];
    for (const card of cards) card.classList.toggle("chosen", card.dataset.place === place);
    const first = cards.find((card) => card.dataset.place === place);
    const panel = byId("findings", HTMLElement);
    if (!first || panel.contains(document.activeElement)) return;
    const below = first.offsetTop - panel.scrollTop;
    if (below < 0 || below > panel.clientHeight - 80) panel.scrollTop = first.offsetTop - 12;
  }

  #announce(mood: string, title: string, detail: string, count: number): void {
    const [summary, badge] = [byId("verdict", HTMLElement), byId("finding-count", HTMLElement)];
    summary.className = `verdict ${mood}`;
    fill(summary, html("strong", {}, title), " ", html("span", {}, detail));
    badge.className = `count ${mood}`;
    fill(badge, count > 0 && number(count));
  }

  #render(): void {
    if (!this.#outcome) return;
    const { findings, problems, skipped, notes, errors, warnings } = this.#outcome;
    // An error is worth more than a warning that happened to come first.
    const sorted = findings.toSorted(
      (a, b) => Number(b.severity === "error") - Number(a.severity === "error"),
    );
    const [hidden, unlisted] = [findings.length - this.#shown, errors + warnings - findings.length];
    const showMore = () => {
      this.#shown += 5 * CARDS_AT_ONCE;
      this.#render();
    };
    fill(
      this.#list,
      problems.map((problem) => this.#problem(problem)),
      sorted.slice(0, this.#shown).map((finding) => this.#finding(finding)),
      hidden > 0 && button({}, showMore, `Show more (${number(hidden)} left)`),
      hidden <= 0 &&
        unlisted > 0 &&
        html("p", { class: "dim" }, `${number(unlisted)} more are not listed.`),
      skipped.length > 0 && this.#skipped(skipped),
      notes.length > 0 &&
        html(
          "section",
          { class: "notes" },
          html("h3", {}, "Assumed or not checked"),
          html(
            "ul",
            {},
            notes.map((note) => html("li", {}, sentence(note))),
          ),
        ),
    );
    this.choose(this.#chosen);
  }

  #place(spot: Spot, words: string, style: string, finding?: Finding): Child {
    return button(
      { class: `place ${style}`, title: `Go to ${placeName(spot)}` },
      () => this.actions.goTo(spot, finding),
      spot.file !== undefined && html("span", { class: "file" }, spot.file),
      html("span", { class: "number" }, String(spot.line)),
      html("code", { class: "source" }, this.actions.lineText(spot)),
      words && html("span", { class: "words" }, prose(words)),
    );
  }

  #finding(finding: Finding): Child {
    const { rule, severity, code, spot, message, label, note, help, related, callers, fix } =
      finding;
    const explain = (code: number) =>
      button({ class: "link code" }, () => this.actions.explainCode(code), `What is ${code}?`);
    return html(
      "article",
      { class: `card finding ${severity}`, "data-place": placeName(spot) },
      html(
        "header",
        {},
        html("span", { class: `pill ${severity}` }, severity),
        ruleLink(rule, this.actions.showRule),
      ),
      html("h3", {}, sentence(message)),
      html(
        "div",
        { class: "places" },
        related.map((other) => this.#place(other.spot, other.message, "related", finding)),
        this.#place(spot, label, "own", finding),
        callers
          .slice(0, MOST_CALLERS)
          .map((other) => this.#place(other.spot, other.message, "caller", finding)),
      ),
      html(
        "dl",
        {},
        finding.elsewhere.map(({ place, message }) => [
          html("dt", {}, "From"),
          html("dd", { class: "elsewhere", title: message }, html("code", {}, place)),
        ]),
        note && [
          html("dt", {}, "CANN"),
          html("dd", {}, sentence(`${note}. `), code !== null && explain(code)),
        ],
        html("dt", {}, "Fix"),
        html("dd", { class: "help" }, sentence(`${help}.`)),
      ),
      fix &&
        button(
          { class: "apply", title: fix.lines.map((line) => line.trim()).join("\n") },
          () => this.actions.applyFix(fix),
          "Apply fix: ",
          prose(fix.title),
        ),
    );
  }

  #skipped(all: Skipped[]): Child {
    const item = ({ spot, reason }: Skipped) =>
      spot ? this.#place(spot, reason, "own") : html("p", {}, sentence(reason));
    const more = all.length - MOST_SKIPPED;
    return html(
      "section",
      { class: "skipped warning" },
      html("h3", {}, "Not checked in full"),
      html("div", { class: "places" }, all.slice(0, MOST_SKIPPED).map(item)),
      more > 0 && html("p", { class: "dim" }, `${number(more)} more are not listed.`),
    );
  }

  #problem({ spot, message, help }: Problem): Child {
    return html(
      "article",
      { class: "card problem error", "data-place": spot ? placeName(spot) : undefined },
      html("header", {}, html("span", { class: "pill error" }, "cannot read")),
      html("h3", {}, sentence(message)),
      spot && html("div", { class: "places" }, this.#place(spot, "", "own")),
      help && html("dl", {}, html("dt", {}, "Fix"), html("dd", {}, sentence(help))),
    );
  }
}
