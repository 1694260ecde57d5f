// The lists above the editor: the program's files, and its attachments.

import { button, byId, counted, fill, html, number } from "../dom";
import type { Attachment, Outcome } from "../protocol";

function fileButtons(): HTMLElement[] {
  return [...byId("files", HTMLElement).querySelectorAll("button")];
}

export function listFiles(names: string[], show: (name: string) => void): void {
  const item = (name: string) =>
    html(
      "li",
      {},
      button({ "data-file": name }, () => show(name), name, html("span")),
    );
  fill(byId("files", HTMLElement), names.length > 1 && names.map(item));
}

/** Scrolls the list, but not the page. */
export function markShownFile(name: string): void {
  const list = byId("files", HTMLElement);
  for (const it of fileButtons()) {
    it.ariaCurrent = String(it.dataset.file === name);
    const below = it.offsetTop - list.scrollTop;
    const isHidden = below < 0 || below + it.offsetHeight > list.clientHeight;
    if (it.dataset.file === name && isHidden) list.scrollTop = it.offsetTop - 6;
  }
}

export function countFindingsByFile(outcome: Outcome | undefined): void {
  for (const it of fileButtons()) {
    const own = outcome?.findings.filter(({ spot }) => spot.file === it.dataset.file) ?? [];
    const mood = own.some(({ severity }) => severity === "error") ? "error" : "warning";
    const attributes = { class: `count ${mood}`, title: counted(own.length, "finding") };
    it.lastElementChild?.replaceWith(
      html("span", attributes, own.length > 0 && number(own.length)),
    );
  }
}

export function listAttachments(attachments: Attachment[], remove: (name: string) => void): void {
  const item = ({ name, data, file }: Attachment) =>
    html(
      "li",
      {},
      name,
      data === undefined &&
        !file &&
        html("span", { class: "pill warning" }, "not kept: open it again"),
      button({ class: "icon", "aria-label": `Remove ${name}` }, () => remove(name), "×"),
    );
  fill(byId("attached", HTMLElement), attachments.map(item));
}
