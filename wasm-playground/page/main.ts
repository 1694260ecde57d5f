// Starts the page, and keeps track of where the text in the editor came from.

import type { Example } from "../tools/gallery";
import { setUpGallery } from "./dialogs/gallery";
import { RulesDialog } from "./dialogs/rules";
import { setUpSelfTest } from "./dialogs/self-test";
import { button, byId, fill, html, onClick } from "./dom";
import { type Draft, drafts, newDraftId, saveDraft } from "./drafts";
import { download, languageFor, setUpFiles } from "./files";
import { LogPanel } from "./panels/log";
import type { Program, Reference } from "./protocol";
import { reasonOf, startChecker } from "./remote";
import { fromFragment, toFragment } from "./share";
import { clearNotice, notify, setUpDialogs, setUpTheme } from "./shell";
import { Workbench } from "./workbench";

const SAVE_PAUSE_MILLISECONDS = 400;
/** Chat programs and mail clients are known to cut longer links. */
const LONG_LINK = 8000;

setUpTheme();
setUpDialogs();
setUpSelfTest();

const checker = startChecker();
const rules = new RulesDialog(checker, async (rule, text) =>
  open(rule, { text, language: await languageFor(checker, `${rule}.acl`, text), chip: "" }),
);
const workbench = new Workbench(checker, rules, changed);
const log = new LogPanel(checker, rules.showRule);

/** Set once the user has made the text their own. */
let draftId: string | undefined;
let example: Example | undefined;
let saveTimer: ReturnType<typeof setTimeout> | undefined;

function save(): void {
  if (saveTimer === undefined || draftId === undefined) return;
  clearTimeout(saveTimer);
  saveTimer = undefined;
  byId("unsaved", HTMLElement).hidden = saveDraft(draftId, workbench.program);
}

function setTitle(title: string, variant?: "broken" | "fixed"): void {
  fill(byId("title", HTMLElement), title);
  fill(byId("about", HTMLElement), example?.about);
  for (const id of ["variants", "about"]) byId(id, HTMLElement).hidden = variant === undefined;
  for (const name of ["broken", "fixed"])
    byId(name, HTMLButtonElement).ariaPressed = String(name === variant);
}

/** The address must not go on naming a text that is no longer the one in the editor. */
function dropFragment(): void {
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}

function changed(what: "text" | "settings"): void {
  dropFragment();
  if (what === "text" && draftId === undefined) {
    draftId = newDraftId();
    setTitle("Your draft");
  }
  clearTimeout(saveTimer);
  saveTimer = setTimeout(save, SAVE_PAUSE_MILLISECONDS);
}

function show(title: string, program: Program, fixedLines?: number[]): void {
  save();
  clearNotice();
  [draftId, example, saveTimer] = [undefined, undefined, undefined];
  byId("unsaved", HTMLElement).hidden = true;
  setTitle(title);
  workbench.load(program, fixedLines);
  workbench.showTab("findings");
}

/** Shows another text, and offers the way back if that puts a draft aside. */
function replace(title: string, program: Program, fixedLines?: number[]): void {
  const old =
    draftId === undefined ? undefined : { ...workbench.program, id: draftId, saved: Date.now() };
  save();
  const isKept = byId("unsaved", HTMLElement).hidden;
  show(title, program, fixedLines);
  if (!old?.text.trim()) return;
  const where = isKept ? "Your draft is kept under Examples. " : "Your draft could not be saved. ";
  notify(
    "offer",
    where,
    button({ class: "link" }, () => openDraft(old), "Go back to it"),
  );
}

function open(title: string, program: Program, fixedLines?: number[]): void {
  dropFragment();
  replace(title, program, fixedLines);
}

function openDraft(draft: Draft): void {
  dropFragment();
  show("Your draft", draft);
  draftId = draft.id;
}

function openExample(chosen: Example, variant: "broken" | "fixed" = "broken"): void {
  const fixedLines = variant === "fixed" ? chosen.fixedLines : [];
  open(chosen.title, { text: chosen[variant], language: "auto", chip: "" }, fixedLines);
  example = chosen;
  setTitle(chosen.title, variant);
}

async function openLink(): Promise<void> {
  try {
    replace("Shared program", await fromFragment(location.hash));
  } catch (error) {
    dropFragment();
    notify(
      "problem",
      `This link cannot be opened: ${reasonOf(error)}. The text in the editor is unchanged.`,
    );
  }
}

async function share(): Promise<void> {
  history.replaceState(null, "", await toFragment(workbench.program));
  const link = location.href;
  const caution = link.length > LONG_LINK ? " It is long, and some programs may cut it." : "";
  try {
    await navigator.clipboard.writeText(link);
    notify("done", `Link copied. It holds the text itself: nothing was uploaded.${caution}`);
  } catch {
    const field = html("input", { readonly: true, value: link, "aria-label": "Share link" });
    notify("offer", `Copy this link.${caution}`, field);
    field.select();
  }
}

async function exportTrace(): Promise<void> {
  try {
    download("timeline.json", await checker.call("trace", workbench.program));
  } catch (error) {
    notify("problem", `The trace cannot be written: ${reasonOf(error)}.`);
  }
}

setUpGallery({ openExample, openDraft });
setUpFiles(checker, {
  openProgram: (name, text, language) =>
    open(name, { text, language, chip: workbench.program.chip }),
  openLog(text) {
    log.load(text);
    workbench.showTab("log");
  },
  attachmentsChanged: () => workbench.checkSoon(),
});
onClick("broken", () => example && openExample(example, "broken"));
onClick("fixed", () => example && openExample(example, "fixed"));
onClick("new", () => {
  open("Your draft", { text: "", language: "auto", chip: workbench.program.chip });
  workbench.editor.focus();
});
onClick("share", share);
onClick("export", exportTrace);
addEventListener("hashchange", () => location.hash && openLink());
addEventListener("pagehide", save);
// The readers of C++ and Python are not in the first load. Whoever touches the page will want them.
for (const touch of ["pointerdown", "keydown"]) {
  addEventListener(touch, () => checker.call("preload").catch(() => undefined), { once: true });
}
addEventListener("keydown", (event) => {
  if (event.key !== "F10") return;
  event.preventDefault();
  workbench.timeline.step(event.shiftKey ? -1 : 1);
});

const [fragment, latest, first] = [location.hash, drafts()[0], GALLERY[0]];
if (latest) openDraft(latest);
else if (first) openExample(first);
if (fragment) {
  history.replaceState(null, "", fragment);
  void openLink();
}

checker.call("reference").then(
  (json) => {
    const reference: Reference = JSON.parse(json);
    rules.rules = reference.rules;
    workbench.learn(reference);
  },
  (error) =>
    notify(
      "problem",
      `The checker could not be loaded: ${reasonOf(error)}. Reload the page to try again.`,
    ),
);
