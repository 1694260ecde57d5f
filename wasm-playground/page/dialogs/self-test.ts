// The project's cases and the backend contract, run in this browser. All of it is fetched on demand.

import casesAddress from "../../generated/cases.data";
import { byId, type Child, fill, html, number, onClick } from "../dom";
import { attachmentsOf, programOf } from "../program";
import { fetchJson, reasonOf, startChecker, startContract } from "../remote";

/** What `cargo xtask playground` writes: each report is that of the native build. */
interface Corpus {
  files: Record<string, number[]>;
  cases: { name: string; text: string; report: string }[];
}

interface Result {
  suite: string;
  name: string;
  verdict: string;
  reason: string;
}

const VERDICTS = ["passed", "failed", "skipped"];
const SUITES = new Map([
  ["cases", "Cases"],
  ["runs", "Recorded runs"],
  ["rules", "Programs of the rule pages"],
  ["sources", "C++ and Python programs"],
]);

async function runAll(progress: (results: Result[], total: number) => void): Promise<Result[]> {
  // Workers of their own: the user's files must not reach the cases, nor the cases hold up typing.
  const [checker, contract] = [startChecker(), startContract()];
  try {
    const [{ files, cases }, names] = await Promise.all([
      fetchJson<Corpus>(casesAddress),
      contract.call("names"),
    ]);
    const attachments = attachmentsOf(files);
    const results: Result[] = [];
    const add = (suite: string, name: string, [verdict = "failed", reason = ""]: string[]) => {
      results.push({ suite, name, verdict, reason });
      progress(results, cases.length + names.length);
    };
    const crashed = (error: unknown) => ["failed", reasonOf(error)];
    for (const { name, text, report: native } of cases) {
      const compare = (report: string) =>
        report === native ? ["passed"] : ["failed", `Here:\n${report}\nNative:\n${native}`];
      const folder = name.split("/")[0] ?? "";
      const program = programOf("", { files: [{ name, text }], attachments });
      add(
        SUITES.get(folder) ?? folder,
        name,
        await checker.call("report", program, name).then(compare, crashed),
      );
    }
    for (const name of names) {
      add(
        "Backend contract, on the simulated NPU",
        name,
        await contract.call("run", name).catch(crashed),
      );
    }
    return results;
  } finally {
    checker.stop();
    contract.stop();
  }
}

function summary(results: Result[]): Child {
  const having = (verdict: string, among = results) => among.filter((it) => it.verdict === verdict);
  const rows = [...new Set(results.map(({ suite }) => suite))].map((suite) => {
    const own = results.filter((result) => result.suite === suite);
    const cells = VERDICTS.map((it) => html("td", { class: it }, number(having(it, own).length)));
    return html("tr", {}, html("th", { scope: "row" }, suite), cells);
  });
  const skips = having("skipped").map(({ name, reason }) =>
    html("li", {}, html("code", {}, name), `: ${reason}`),
  );
  return [
    html(
      "table",
      {},
      html(
        "tr",
        {},
        html("td"),
        VERDICTS.map((it) => html("th", { scope: "col" }, it)),
      ),
      rows,
    ),
    having("failed").map(({ name, reason }) =>
      html("details", { class: "failures" }, html("summary", {}, name), html("pre", {}, reason)),
    ),
    skips.length > 0 &&
      html(
        "details",
        { class: "skips" },
        html("summary", {}, "What was skipped, and why"),
        html("ul", {}, skips),
      ),
  ];
}

export function setUpSelfTest(): void {
  const [status, bar] = [
    byId("test-status", HTMLElement),
    byId("test-progress", HTMLProgressElement),
  ];
  const [output, again] = [
    byId("test-results", HTMLElement),
    byId("test-again", HTMLButtonElement),
  ];
  const tell = (mood: string, title: string, detail = "") => {
    status.className = `verdict ${mood}`;
    fill(status, html("strong", {}, title), " ", html("span", {}, detail));
  };
  const run = async () => {
    [again.disabled, bar.hidden] = [true, false];
    bar.removeAttribute("value");
    fill(output);
    tell("empty", "Running…");
    try {
      const results = await runAll(({ length }, total) => {
        bar.value = length / total;
      });
      const [passed = 0, failed = 0, skipped = 0] = VERDICTS.map(
        (verdict) => results.filter((result) => result.verdict === verdict).length,
      );
      if (failed > 0) tell("error", `${number(failed)} failed`, `${number(passed)} passed`);
      else tell("clean", `${number(passed)} passed`, `none failed, ${skipped} skipped`);
      fill(output, summary(results));
    } catch (error) {
      tell("error", "The tests could not run:", reasonOf(error));
    }
    [again.disabled, bar.hidden] = [false, true];
  };
  again.addEventListener("click", run);
  onClick("show-self-test", () => {
    byId("test-dialog", HTMLDialogElement).showModal();
    if (!status.hasChildNodes()) void run();
  });
}
