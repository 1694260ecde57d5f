import { byId, type Child, fill, html, number, onClick, prose, sentence } from "../dom";
import type { Failure } from "../protocol";
import { bytesOf, type Checker, coalesced, reasonOf } from "../remote";
import { ruleLink } from "./findings";

const MOST_FAILURES = 50;
const MOST_RULES = 4;
/** A text box lays out all of its text, which for a large log takes seconds. */
const MOST_SHOWN_BYTES = 64 * 1024;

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
  /** A log of which the box shows only the start. */
  #large: Blob | undefined;

  constructor(
    private readonly checker: Checker,
    private readonly showRule: (name: string) => void,
  ) {
    this.#input.addEventListener("input", this.#explain);
    this.#input.addEventListener("paste", (event) => {
      const content = new Blob([event.clipboardData?.getData("text/plain") ?? ""]);
      if (content.size <= MOST_SHOWN_BYTES && !this.#large) return;
      event.preventDefault();
      const { value, selectionStart, selectionEnd } = this.#input;
      const around = [value.slice(0, selectionStart), content, value.slice(selectionEnd)];
      void this.load(this.#large ? content : new Blob(around));
    });
    onClick("log-sample", () => this.load(new Blob([SAMPLE])));
    onClick("log-clear", () => this.load(new Blob()));
  }

  async load(content: Blob): Promise<void> {
    try {
      const start = await bytesOf(content.slice(0, MOST_SHOWN_BYTES));
      this.#input.value = await this.checker.call("decodeLog", start);
    } catch (error) {
      return this.#fail(error);
    }
    this.#large = content.size > MOST_SHOWN_BYTES ? content : undefined;
    this.#input.readOnly = this.#large !== undefined;
    byId("log-large", HTMLElement).hidden = !this.#large;
    fill(byId("log-size", HTMLElement), number(content.size));
    await this.#explain();
  }

  #fail(error: unknown): void {
    fill(this.#output, html("p", {}, `The log cannot be read: ${reasonOf(error)}.`));
  }

  async #render(): Promise<void> {
    const text = this.#input.value.trim();
    const isEmpty = text === "" && !this.#large;
    byId("log-hint", HTMLElement).hidden = !isEmpty;
    if (isEmpty) return fill(this.#output);
    if (this.#large) fill(this.#output, html("p", { class: "dim" }, "Reading…"));
    try {
      const bytes = await bytesOf(this.#large ?? new Blob([this.#input.value]));
      const { failures, notes } = await this.checker.call("readLog", bytes);
      const isName = failures.length === 0 && /^[\w-]{1,80}$/.test(text);
      const topic = isName && (await this.checker.call("explain", text));
      if (topic) return fill(this.#output, html("pre", { class: "card plain" }, topic));
      const hidden = failures.length - MOST_FAILURES;
      fill(
        this.#output,
        failures.slice(0, MOST_FAILURES).map((failure) => this.#failure(failure)),
        hidden > 0 && html("p", { class: "dim" }, `${hidden} more are not listed.`),
        notes.map((note) => html("p", { class: "dim" }, sentence(note))),
      );
    } catch (error) {
      this.#fail(error);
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
