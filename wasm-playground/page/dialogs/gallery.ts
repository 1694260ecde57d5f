import type { Example } from "../../tools/gallery";
import { button, byId, type Child, fill, html, onClick } from "../dom";
import { type Draft, drafts } from "../drafts";
import type { Language } from "../protocol";

export const LANGUAGE_NAMES: Record<Language, string> = {
  cpp: "C / C++",
  python: "Python",
  acl: ".acl",
};

export interface GalleryActions {
  openExample(example: Example): void;
  openDraft(draft: Draft): void;
}

export function setUpGallery({ openExample, openDraft }: GalleryActions): void {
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
    const title = draft.text.trimStart().slice(0, 80).split("\n")[0] ?? "";
    const saved = new Date(draft.saved).toLocaleString([], {
      dateStyle: "medium",
      timeStyle: "short",
    });
    return tile("draft", title, () => openDraft(draft), saved);
  };
  const ofExample = (example: Example) => {
    const language = html("span", { class: "pill quiet" }, LANGUAGE_NAMES[example.language]);
    return tile(
      example.id,
      example.title,
      () => openExample(example),
      language,
      html("code", {}, example.rule),
    );
  };

  onClick("show-gallery", () => {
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
