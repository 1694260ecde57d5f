// Starts the page, and joins its parts.

import ruleFilesAddress from "../generated/rule-files.data";
import { setUpGallery } from "./dialogs/gallery";
import { RulesDialog } from "./dialogs/rules";
import { setUpSelfTest } from "./dialogs/self-test";
import { html, listed, number, onClick } from "./dom";
import { loadPython } from "./editor/extensions";
import { languageFor, openFiles } from "./files/opening";
import { download, setUpPicking } from "./files/picking";
import { dropFragment, OpenWork } from "./open-work";
import { LogPanel } from "./panels/log";
import { attachmentsOf, programOf, storable } from "./program";
import { fetchJson, reasonOf, startChecker } from "./remote";
import { fromFragment, toFragment } from "./share";
import { addNotice, notify, setUpDialogs, setUpTheme } from "./shell";
import { Workbench } from "./workbench";

/** Chat programs and mail clients are known to cut longer links. */
const LONG_LINK = 8000;

setUpTheme();
setUpDialogs();
setUpSelfTest();

const checker = startChecker();
const rules = new RulesDialog(checker, openRuleProgram);
const log = new LogPanel(checker, rules.showRule);
const workbench: Workbench = new Workbench(checker, rules, {
  changed: () => work.changed(),
  openLog,
});
const work = new OpenWork(workbench);

function openLog(content: Blob): void {
  void log.load(content);
  workbench.showTab("log");
}

async function openRuleProgram(rule: string, text: string): Promise<void> {
  try {
    const files = await fetchJson<Record<string, number[]>>(ruleFilesAddress);
    const attachments = attachmentsOf(files).filter(({ name }) => text.includes(`"${name}"`));
    const language = await languageFor(checker, { name: `${rule}.acl`, text });
    dropFragment();
    work.open({ title: rule, program: programOf(text, { attachments, language }) });
  } catch (error) {
    notify("problem", `The program cannot be opened: ${reasonOf(error)}.`);
  }
}

async function openLink(): Promise<void> {
  try {
    const program = await fromFragment(location.hash);
    // After Share, the address names the user's own draft.
    if (JSON.stringify(storable(workbench.program)) === JSON.stringify(program)) return;
    work.open({ title: "Shared program", program });
    const missing = program.attachments.filter(({ data }) => data === undefined);
    if (missing.length === 0) return;
    addNotice("offer", `This link does not hold ${listed(missing.map(({ name }) => name))}.`);
  } catch (error) {
    dropFragment();
    notify(
      "problem",
      `This link cannot be opened: ${reasonOf(error)}. The text in the editor is unchanged.`,
    );
  }
}

async function share(): Promise<void> {
  const { fragment, leftOut } = await toFragment(workbench.program);
  history.replaceState(null, "", fragment);
  const link = location.href;
  const cautions = [
    leftOut.length > 0 && ` It leaves out ${listed(leftOut)}: send what is that large separately.`,
    link.length > LONG_LINK && " It is long, and some programs may cut it.",
  ];
  try {
    await navigator.clipboard.writeText(link);
    const kind = cautions.some(Boolean) ? "offer" : "done";
    notify(kind, "Link copied. It holds the program itself: nothing was uploaded.", cautions);
  } catch {
    const field = html("input", { readonly: true, value: link, "aria-label": "Share link" });
    notify("offer", "Copy this link.", cautions, field);
    field.select();
  }
}

async function exportTrace(): Promise<void> {
  const { calls = [], omitted = 0 } = workbench.outcome?.timeline ?? {};
  download("timeline.json", await checker.call("trace", workbench.program));
  if (omitted === 0) return;
  notify(
    "offer",
    `The trace is cut: it holds the first ${number(calls.length)} of ${number(calls.length + omitted)} calls. `,
    html("code", {}, "aclguard check --timeline"),
    " writes more.",
  );
}

function failing(what: string): (error: unknown) => void {
  return (error) => notify("problem", `${what}: ${reasonOf(error)}.`);
}

setUpGallery(work);
setUpPicking((picked, isLog) =>
  picked
    .then((files) => openFiles(files, isLog, { checker, workbench, work, openLog }))
    .catch(failing("The files cannot be opened")),
);
onClick("new", () => {
  work.openOwn("", programOf(""));
  workbench.editor.focus();
});
onClick("share", () => share().catch(failing("No link can be made")));
onClick("export", () => exportTrace().catch(failing("The trace cannot be written")));
addEventListener("hashchange", () => location.hash && openLink());
// The readers of C++ and Python are not in the first load. Whoever touches the page will want them.
for (const touch of ["pointerdown", "keydown"]) {
  addEventListener(touch, () => checker.call("preload").catch(() => undefined), { once: true });
  addEventListener(touch, loadPython, { once: true });
}
addEventListener("keydown", (event) => {
  const isTaken = event.defaultPrevented || document.querySelector("dialog[open]");
  if (isTaken || (event.key !== "F10" && event.key !== "F8")) return;
  event.preventDefault();
  const by = event.shiftKey ? -1 : 1;
  if (event.key === "F8") workbench.stepToFinding(by);
  else workbench.timeline.step(by);
});

work.restore();
if (location.hash) void openLink();

checker.call("reference").then((reference) => {
  rules.rules = reference.rules;
  workbench.learn(reference);
}, failing("The checker could not be loaded, so reload the page to try again"));
