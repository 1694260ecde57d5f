// The rule reference, and what a return code means.

import { cppLanguage } from "@codemirror/lang-cpp";
import { highlightCode } from "@lezer/highlight";
import { button, byId, type Child, fill, html, onClick, prose } from "../dom";
import { highlighter } from "../editor/highlight";
import type { Rule } from "../protocol";
import { type Checker, reasonOf } from "../remote";
import { markdown } from "./markdown";

function highlighted(text: string): Child {
  const parts: Child[] = [];
  const put = (code: string, classes: string) => parts.push(html("span", { class: classes }, code));
  highlightCode(text, cppLanguage.parser.parse(text), highlighter, put, () => parts.push("\n"));
  return parts;
}

export class RulesDialog {
  rules: Rule[] = [];
  readonly #dialog = byId("rules-dialog", HTMLDialogElement);
  readonly #body = byId("rules-body", HTMLElement);
  readonly #search = byId("rules-search", HTMLInputElement);

  constructor(
    private readonly checker: Checker,
    private readonly openProgram: (title: string, text: string) => void,
  ) {
    onClick("show-rules", () => this.#showList());
    this.#search.addEventListener("input", () => this.#showList());
  }

  readonly showRule = (name: string): Promise<void> =>
    this.#showPage(async () => {
      const page = await this.checker.call("rulePage", name);
      const { severity = "", codes = [] } = this.rules.find((rule) => rule.name === name) ?? {};
      const links = codes.map((code) => [
        " ",
        button({ class: "link code" }, () => this.showCode(code), `${code}`),
      ]);
      return [
        html(
          "h3",
          {},
          html("code", {}, name),
          " ",
          html("span", { class: `pill ${severity}` }, severity),
        ),
        codes.length > 0 && html("p", { class: "dim" }, "The runtime may return", links),
        markdown(page ?? "There is no such rule.", (text) => this.#program(name, text)),
      ];
    });

  readonly showCode = (code: number): Promise<void> =>
    this.#showPage(async () => {
      const text = await this.checker.call("explain", String(code));
      // The text ends with a list of rules, which the page can show as links.
      const [title, ...paragraphs] = (
        text ?? `${code}\n\nThe vendor's headers have no name for it.`
      ).split("\n\n");
      const rules = this.rules.filter(({ codes }) => codes.includes(code));
      return [
        html("h3", {}, html("code", {}, title)),
        paragraphs.filter((it) => !it.includes("\n    ")).map((it) => html("p", {}, prose(it))),
        rules.length > 0 && this.#list("Rules that lead to it", rules),
      ];
    });

  #program(rule: string, text: string): Child {
    const open = () => {
      this.#dialog.close();
      this.openProgram(rule, text);
    };
    return html(
      "figure",
      {},
      html("pre", {}, highlighted(text.trimEnd())),
      button({}, open, "Open in the editor"),
    );
  }

  #list(title: string, rules: Rule[]): Child {
    const item = ({ name, severity, summary }: Rule) =>
      button(
        { class: "entry" },
        () => this.showRule(name),
        html("code", { class: severity }, name),
        html("span", {}, prose(summary)),
      );
    return html("section", { class: "rule-list" }, html("h4", {}, title), rules.map(item));
  }

  #showList(): void {
    const words = this.#search.value.toLowerCase().split(/\s+/);
    const matching = this.rules.filter(({ name, summary, codes, area, names }) => {
      const text = `${name} ${summary} ${area} ${[...codes, ...names].join(" ")}`.toLowerCase();
      return words.every((word) => text.includes(word));
    });
    const areas = [...new Set(matching.map(({ area }) => area))];
    const lists = areas.map((area) =>
      this.#list(
        area,
        matching.filter((rule) => rule.area === area),
      ),
    );
    this.#show(lists.length > 0 ? lists : html("p", { class: "dim" }, "No rule matches."));
    this.#search.focus();
  }

  async #showPage(make: () => Promise<Child>): Promise<void> {
    const page = await make().catch((error) =>
      html("p", {}, `It cannot be shown: ${reasonOf(error)}.`),
    );
    const back = button({ class: "link" }, () => this.#showList(), "← All rules");
    this.#show(html("article", { class: "page" }, back, page));
    this.#body.focus();
  }

  #show(content: Child): void {
    fill(this.#body, content);
    if (!this.#dialog.open) this.#dialog.showModal();
    this.#body.scrollTop = 0;
  }
}
