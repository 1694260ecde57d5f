// Files that are opened or dropped. They are read here, and go nowhere.

import { button, byId, fill, html, onClick } from "./dom";
import type { Program } from "./protocol";
import { type Checker, reasonOf } from "./remote";
import { MOST_TEXT_BYTES } from "./share";
import { notify } from "./shell";

/** The module holds a copy while it reads it, and has 4 GiB in all. */
const MOST_MODEL_BYTES = 1024 * 1024 * 1024;

export interface FileActions {
  openProgram(name: string, text: string, language: Program["language"]): void;
  openLog(text: string): void;
  attachmentsChanged(): void;
}

async function bytesOf(file: File, most: number): Promise<Uint8Array> {
  if (file.size > most)
    throw new Error(
      `it is larger than ${most / 1024 / 1024} MiB; the aclguard command can read it`,
    );
  return new Uint8Array(await file.arrayBuffer());
}

/** The language stays automatic where it can, for whatever is pasted next. */
export async function languageFor(
  checker: Checker,
  name: string,
  text: string,
): Promise<Program["language"]> {
  const language = await checker.call("detect", name, text);
  return language === (await checker.call("detect", "", text)) ? "auto" : language;
}

export function setUpFiles(checker: Checker, actions: FileActions): void {
  const attached = new Map<string, File>();
  const limitOf = ({ name }: File) => (/\.om$/i.test(name) ? MOST_MODEL_BYTES : MOST_TEXT_BYTES);
  checker.prepare = async () => {
    const requests = [...attached].map(async ([name, file]) => ({
      method: "attach",
      args: [name, await bytesOf(file, limitOf(file))],
    }));
    // A file that has gone from the disk since is simply unknown again.
    return (await Promise.allSettled(requests)).flatMap((it) =>
      it.status === "fulfilled" ? it.value : [],
    );
  };

  const showAttached = () => {
    const chip = (name: string) => {
      const remove = async () => {
        attached.delete(name);
        await checker.call("detach", name);
        showAttached();
      };
      return html(
        "li",
        {},
        name,
        button({ class: "icon", "aria-label": `Remove ${name}` }, remove, "×"),
      );
    };
    fill(byId("attached", HTMLElement), [...attached.keys()].map(chip));
    actions.attachmentsChanged();
  };

  const isAttachment = ({ name }: File) => /\.(om|json)$/i.test(name);
  const open = async (file: File, isLog: boolean) => {
    const bytes = await bytesOf(file, limitOf(file));
    if (isAttachment(file)) {
      const problem = await checker.call("attach", file.name, bytes);
      attached.set(file.name, file);
      showAttached();
      if (problem)
        notify("problem", `${file.name} is attached, but is not a readable model: ${problem}`);
      return;
    }
    const opensAsLog = isLog || /\.(log|out|err)$/i.test(file.name);
    const text = await checker.call("decode", bytes, opensAsLog);
    if (opensAsLog) return actions.openLog(text);
    actions.openProgram(file.name, text, await languageFor(checker, file.name, text));
  };

  const openAll = async (files: File[], isLog: boolean) => {
    const [text, ...others] = files.filter((file) => !isAttachment(file));
    for (const file of [...(text ? [text] : []), ...files.filter(isAttachment)]) {
      try {
        await open(file, isLog);
      } catch (error) {
        return notify("problem", `${file.name} cannot be opened: ${reasonOf(error)}.`);
      }
    }
    if (text && others.length > 0) {
      notify(
        "offer",
        `Only ${text.name} was opened: the page checks one file, and the aclguard command a whole folder.`,
      );
    }
  };

  const picker = byId("file-picker", HTMLInputElement);
  onClick("open-file", () => picker.click());
  picker.addEventListener("change", () => {
    void openAll([...(picker.files ?? [])], false);
    picker.value = "";
  });

  const hasFiles = (event: DragEvent) => event.dataTransfer?.types.includes("Files");
  addEventListener("dragover", (event) => {
    if (!hasFiles(event)) return;
    event.preventDefault();
    document.body.classList.add("dropping");
  });
  addEventListener("dragleave", () => document.body.classList.remove("dropping"));
  addEventListener("drop", (event) => {
    document.body.classList.remove("dropping");
    if (!hasFiles(event)) return;
    event.preventDefault();
    const isLog = event.target instanceof Node && byId("log", HTMLElement).contains(event.target);
    void openAll([...(event.dataTransfer?.files ?? [])], isLog);
  });
}

export function download(name: string, bytes: Uint8Array): void {
  const href = URL.createObjectURL(new Blob([bytes.slice()], { type: "application/json" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
