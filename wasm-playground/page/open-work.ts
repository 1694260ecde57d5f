// What this tab has open. An edit makes it a draft, and a reload shows it again.

import type { Example } from "../tools/gallery";
import { button, byId, fill, onClick } from "./dom";
import {
  type Draft,
  deleteDraft,
  drafts,
  isAnyRefused,
  isRefused,
  isStored,
  readVersion,
  readWork,
  saveDraft,
  type Variant,
  type Version,
  type Work,
} from "./drafts";
import { fieldsOf, hasSameTexts, mentions, programOf, storable } from "./program";
import type { Program } from "./protocol";
import { addNotice, clearNotices, notify } from "./shell";
import { readStored, store } from "./storage";
import type { Workbench } from "./workbench";

const KEY = "aclguard.open";
const SAVE_MILLISECONDS = 400;
const VARIANTS = ["broken", "fixed"] as const;
const LONGEST_EXAMPLE = 20_000;

/** The address must not go on naming a text that is no longer the one in the editor. */
export function dropFragment(): void {
  if (location.hash) history.replaceState(null, "", location.pathname + location.search);
}

function exampleOf({ example }: Pick<Work, "example">): Example | undefined {
  return GALLERY.find(({ id }) => id === example?.id);
}

/** The example that it is, unless the user has put other code in its place. */
function resembledExample(work: Work): Example | undefined {
  const [example, text = ""] = [exampleOf(work), work.program.files[0]?.text];
  const lines = example?.broken.split("\n").filter((line) => line.trim()) ?? [];
  const kept = text.length < LONGEST_EXAMPLE ? lines.filter((line) => text.includes(line)) : [];
  return 2 * kept.length > lines.length ? example : undefined;
}

/** A link's or a rule's title says little of a text that the user has changed. */
export function draftName(work: Work): string {
  return resembledExample(work)?.title ?? (work.program.files[0]?.name ? work.title : "");
}

export class OpenWork {
  #about: Omit<Work, "program"> = { title: "" };
  /** What was opened, unless that was a draft. */
  #original: Program | undefined;
  #draft: Version | undefined;
  #timer: ReturnType<typeof setTimeout> | undefined;
  /** The edits of the open example's other version. */
  #otherVariant: Draft | undefined;

  constructor(private readonly workbench: Workbench) {
    for (const variant of VARIANTS) onClick(variant, () => this.#switchTo(variant));
    addEventListener("pagehide", () => this.save());
    // A phone may end a page in the background without any further event.
    document.addEventListener("visibilitychange", () => this.save());
    addEventListener("storage", () => this.#draft && !isStored(this.#draft) && this.save());
    addEventListener("beforeunload", (event) => {
      this.save();
      if (isAnyRefused()) event.preventDefault();
    });
  }

  get #work(): Work {
    return { ...this.#about, program: this.workbench.program };
  }

  /** Shows what this tab had open, or else the latest draft, or else the first example. */
  restore(): void {
    const left = fieldsOf(readStored("sessionStorage", KEY));
    const [work, version] = [readWork(left.work), readVersion(left.draft)];
    const draft = drafts().find(({ id }) => id === version?.id);
    if (work) {
      this.#show(work, version, typeof left.file === "string" ? left.file : undefined);
    } else if (draft) {
      this.#show(draft, draft);
    } else if (left.isTooLarge) {
      this.#show({ title: "", program: programOf("") });
      notify("problem", "The program that was open is too large for this browser to keep.");
    } else {
      const [latest, first] = [drafts()[0], GALLERY[0]];
      if (latest) this.#show(latest, latest);
      else if (first) this.#show(workOf(first, "broken"));
    }
  }

  changed(): void {
    dropFragment();
    this.#timer ??= setTimeout(() => this.save(), SAVE_MILLISECONDS);
  }

  save(): void {
    const [work, old, isChanged] = [this.#work, this.#draft, this.#timer !== undefined];
    clearTimeout(this.#timer);
    this.#timer = undefined;
    const isBlank = work.program.files.every(({ text }) => !text.trim());
    if (isBlank || (this.#original && hasSameTexts(work.program, this.#original))) {
      if (old) deleteDraft(old);
      this.#draft = undefined;
    } else if (isChanged || !old || !isStored(old)) {
      this.#draft = saveDraft(work, old);
      if (old && old.id !== this.#draft.id) {
        notify("done", "Another tab changed this draft. Both texts are kept under Examples.");
      }
    }
    const [draft, file] = [this.#draft, this.workbench.editor.shownFile];
    const whole = { work: { ...work, program: storable(work.program) }, draft, file };
    if (!store("sessionStorage", KEY, whole))
      store("sessionStorage", KEY, { draft, isTooLarge: true });
    this.#showHeading(work);
  }

  /** Shows another program, and offers the way back if that puts a draft aside. */
  open(work: Work, shownFile?: string): void {
    const old = this.#putAside();
    this.#show(work, undefined, shownFile);
    if (!old) return;
    const where = isRefused(old.id)
      ? "Your draft is under Examples until you leave this page: the browser would not store it. "
      : "Your draft is kept under Examples. ";
    addNotice(
      "offer",
      where,
      button({ class: "link" }, () => this.openDraft(old), "Go back to it"),
    );
  }

  /** Opens the user's files, or an empty text, with the settings and attachments that still fit. */
  openOwn(title: string, program: Program, shownFile?: string): void {
    const isWanted = ({ name }: { name: string }) =>
      mentions(program, name) && !program.attachments.some((it) => it.name === name);
    const attachments = [
      ...this.workbench.program.attachments.filter(isWanted),
      ...program.attachments,
    ];
    const chip = mentions(program, "//@ soc ") ? "" : this.workbench.pickedChip;
    dropFragment();
    this.open({ title, program: { ...program, attachments, chip } }, shownFile);
  }

  openExample(example: Example): void {
    dropFragment();
    this.open(workOf(example, "broken"));
  }

  openDraft({ id }: Version): void {
    this.save();
    const draft = drafts().find((it) => it.id === id);
    if (!draft) {
      notify("problem", "That draft has been deleted.");
      return;
    }
    dropFragment();
    this.#putAside();
    this.#show(draft, draft);
  }

  /** An open draft stays in the editor, and is saved anew at the next edit. */
  deleteDraft(draft: Draft): void {
    deleteDraft(draft);
    if (draft.id !== this.#draft?.id) return;
    [this.#draft, this.#original] = [undefined, this.workbench.program];
    this.save();
  }

  /** Each version keeps its own edits. The one that is shown already starts afresh. */
  #switchTo(variant: Variant): void {
    const [example, isShown] = [exampleOf(this.#about), this.#about.example?.variant === variant];
    if (!example) return;
    const [other, { chip }] = [this.#otherVariant, this.workbench.program];
    dropFragment();
    if (isShown) {
      this.open(workOf(example, variant, chip));
      this.#otherVariant = other;
      return;
    }
    const own = this.#putAside();
    if (other) this.#show({ ...other, program: { ...other.program, chip } }, other);
    else this.#show(workOf(example, variant, chip));
    this.#otherVariant = own;
  }

  #putAside(): Draft | undefined {
    this.save();
    clearNotices();
    this.#otherVariant = undefined;
    return this.#draft && { ...this.#work, ...this.#draft, saved: Date.now() };
  }

  #show({ title, program, example }: Work, draft?: Version, shownFile?: string): void {
    this.#about = { title, example };
    this.#draft = draft && { id: draft.id, revision: draft.revision };
    const isFix = !draft && example?.variant === "fixed";
    this.workbench.load(program, shownFile, isFix ? exampleOf(this.#about)?.fixedLines : []);
    // The editor has its own line ends, so the comparison starts from its text.
    this.#original = draft ? undefined : this.workbench.program;
    this.workbench.showTab("findings");
    this.save();
  }

  #showHeading(work: Work): void {
    const example = resembledExample(work);
    const name = this.#draft ? draftName(work) : work.title;
    fill(byId("title", HTMLElement), name || "Your draft", name && this.#draft && " (edited)");
    fill(byId("about", HTMLElement), example?.about);
    for (const id of ["variants", "about"]) byId(id, HTMLElement).hidden = !example;
    for (const variant of VARIANTS) {
      byId(variant, HTMLButtonElement).ariaPressed = String(variant === work.example?.variant);
    }
    byId("unsaved", HTMLElement).hidden = !this.#draft || !isRefused(this.#draft.id);
  }
}

function workOf(example: Example, variant: Variant, chip = ""): Work {
  const { id, title } = example;
  return { title, program: programOf(example[variant], { chip }), example: { id, variant } };
}
