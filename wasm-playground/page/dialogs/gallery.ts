import type { Example } from "../../tools/gallery";
import { button, byId, type Child, counted, fill, html, onClick } from "../dom";
import { type Draft, drafts, isRefused } from "../drafts";
import { draftName, type OpenWork } from "../open-work";
import type { Language } from "../protocol";

export const LANGUAGE_NAMES: Record<Language, string> = {
  cpp: "C / C++",
  python: "Python",
  acl: ".acl",
};

function titleOf(draft: Draft): string {
  const name = draftName(draft);
  const [firstLine = ""] = draft.program.files[0]?.text.trimStart().slice(0, 80).split("\n") ?? [];
  return name ? `${name} (edited)` : firstLine;
}

export function setUpGallery(work: OpenWork): void {
  const dialog = byId("gallery-dialog", HTMLDialogElement);
  const tile = (id: string, title: string, open: () => void, ...footer: Child[]) => {
    const choose = () => {
      dialog.close();
      open();
    };
    return button(
      { class: "tile", "data-id": id },
      choose,
      html("strong", {}, title),
      html("span", {}, footer),
    );
  };
  const group = (title: string, tiles: Child[]) =>
    tiles.length > 0 &&
    html("section", {}, html("h3", {}, title), html("div", { class: "tiles" }, tiles));
  const ofDraft = (draft: Draft) => {
    const [title, { length }] = [titleOf(draft), draft.program.files];
    const saved = new Date(draft.saved).toLocaleString([], {
      dateStyle: "medium",
      timeStyle: "short",
    });
    const footer = [
      saved,
      length > 1 && ` · ${counted(length, "file")}`,
      isRefused(draft.id) && html("span", { class: "pill warning" }, "not saved"),
    ];
    const remove = () => {
      if (!confirm(`Delete the draft “${title}” for good?`)) return;
      work.deleteDraft(draft);
      item.remove();
    };
    const item: HTMLElement = html(
      "div",
      { class: "draft" },
      tile("draft", title, () => work.openDraft(draft), footer),
      button({ class: "icon", "aria-label": `Delete ${title}`, title: "Delete" }, remove, "×"),
    );
    return item;
  };
  const ofExample = (example: Example) => {
    const language = html("span", { class: "pill quiet" }, LANGUAGE_NAMES[example.language]);
    return tile(
      example.id,
      example.title,
      () => work.openExample(example),
      language,
      html("code", {}, example.rule),
    );
  };

  onClick("show-gallery", () => {
    work.save();
    const titles = [...new Set(GALLERY.map((example) => example.group))];
    fill(
      byId("gallery-body", HTMLElement),
      group("Your drafts, kept in this browser", drafts().map(ofDraft)),
      titles.map((title) =>
        group(title, GALLERY.filter((it) => it.group === title).map(ofExample)),
      ),
    );
    dialog.showModal();
  });
}
