import { byId, type Child, fill, html, onClick, prose, sentence } from "../dom";
import type { Analysis, Failure } from "../protocol";
import { type Checker, coalesced, reasonOf } from "../remote";
import { ruleLink } from "./findings";

const MOST_FAILURES = 50;
const MOST_RULES = 4;

const ROLES = {
  cause: ["error", "likely cause"],
  later: ["warning", "came later"],
  stale: ["quiet", "earlier, and survived"],
  noise: ["quiet", "noise"],
};

const SAMPLE = `Traceback (most recent call last):
  File "serve.py", line 88, in capture_decode_step
    check(acl.rt.synchronize_stream(stream))
RuntimeError: aclrtSynchronizeStream failed, error code is 107027
RuntimeError: aclmdlRICaptureEnd failed, error code is 507903
`;

export class LogPanel {
  readonly #input = byId("log-text", HTMLTextAreaElement);
  readonly #output = byId("log-result", HTMLElement);
  readonly #explain = coalesced(() => this.#render());

  constructor(
    private readonly checker: Checker,
    private readonly showRule: (name: string) => void,
  ) {
    this.#input.addEventListener("input", this.#explain);
    onClick("log-sample", () => this.load(SAMPLE));
  }

  load(text: string): void {
    this.#input.value = text;
    void this.#explain();
  }

  async #render(): Promise<void> {
    const text = this.#input.value.trim();
    byId("log-hint", HTMLElement).hidden = text !== "";
    if (text === "") return fill(this.#output);
    try {
      const topic = /^[\w-]{1,80}$/.test(text) && (await this.checker.call("explain", text));
      if (topic) return fill(this.#output, html("pre", { class: "card plain" }, topic));
      const { failures, notes }: Analysis = JSON.parse(
        await this.checker.call("readLog", this.#input.value),
      );
      const hidden = failures.length - MOST_FAILURES;
      fill(
        this.#output,
        failures.slice(0, MOST_FAILURES).map((failure) => this.#failure(failure)),
        hidden > 0 && html("p", { class: "dim" }, `${hidden} more are not listed.`),
        notes.map((note) => html("p", { class: "dim" }, sentence(note))),
      );
    } catch (error) {
      fill(this.#output, html("p", {}, `The log cannot be read: ${reasonOf(error)}.`));
    }
  }

  #failure({ role, title, line, quote, meaning, advice, notes, rules }: Failure): Child {
    const [mood, words] = ROLES[role];
    const links = rules.map(({ name, summary }) =>
      html("li", {}, ruleLink(name, this.showRule), " ", prose(summary)),
    );
    const further = links.splice(MOST_RULES);
    const more = html(
      "details",
      {},
      html("summary", {}, `${further.length} more`),
      html("ul", {}, further),
    );
    return html(
      "article",
      { class: `card failure ${mood}` },
      html(
        "header",
        {},
        html("span", { class: `pill ${mood}` }, words),
        html("span", { class: "dim" }, `line ${line}`),
      ),
      html("h3", {}, prose(title)),
      html("pre", { class: "quote" }, quote),
      html(
        "dl",
        {},
        meaning && [html("dt", {}, "Means"), html("dd", {}, sentence(meaning))],
        advice && [html("dt", {}, "Fix"), html("dd", {}, sentence(advice))],
        notes.map((note) => [html("dt", {}, "Note"), html("dd", {}, sentence(note))]),
        links.length > 0 && [
          html("dt", {}, "Rules"),
          html("dd", {}, html("ul", {}, links), further.length > 0 && more),
        ],
      ),
    );
  }
}
