// Gets the files that the user picks or drops. They go nowhere.

import { byId, html, onClick } from "../dom";

/** What a build or a package manager put there is not the program. */
const GENERATED = /(^|\/)(\.[^/]*|CMakeFiles|__pycache__|site-packages|node_modules)(\/|$)/;

export interface Picked {
  /** It starts with the folder's name, if a folder was picked. */
  path: string;
  file: File;
}

function isOwn(path: string): boolean {
  return !GENERATED.test(path.replace(/^[^/]*/, ""));
}

async function filesBelow(entry: FileSystemEntry): Promise<Picked[]> {
  const path = entry.fullPath.slice(1);
  if (!isOwn(path)) return [];
  if (entry.isFile) {
    const get = (entry as FileSystemFileEntry).file.bind(entry);
    return [{ path, file: await new Promise(get) }];
  }
  const reader = (entry as FileSystemDirectoryEntry).createReader();
  const picked: Picked[] = [];
  // A reader gives a folder's entries in batches.
  for (;;) {
    const batch = await new Promise<FileSystemEntry[]>(reader.readEntries.bind(reader));
    if (batch.length === 0) return picked;
    for (const inner of batch) picked.push(...(await filesBelow(inner)));
  }
}

/** The items can be read only during their event. */
async function dropped(items: DataTransferItem[]): Promise<Picked[]> {
  const lists = items.map((item) => {
    const [entry, file] = [item.webkitGetAsEntry(), item.getAsFile()];
    if (entry?.isDirectory) return filesBelow(entry);
    return file ? [{ path: file.name, file }] : [];
  });
  return (await Promise.all(lists)).flat();
}

/** `isLog` tells that they were dropped on the log's panel. */
export function setUpPicking(open: (picked: Promise<Picked[]>, isLog: boolean) => void): void {
  for (const kind of ["file", "folder"]) {
    const picker = byId(`${kind}-picker`, HTMLInputElement);
    onClick(`open-${kind}`, () => picker.click());
    picker.addEventListener("change", () => {
      const files = [...(picker.files ?? [])];
      const picked = files.map((file) => ({ path: file.webkitRelativePath || file.name, file }));
      open(Promise.resolve(picked.filter(({ path }) => isOwn(path))), false);
      picker.value = "";
    });
  }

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
    open(dropped([...(event.dataTransfer?.items ?? [])]), isLog);
  });
}

export function download(name: string, bytes: Uint8Array): void {
  const href = URL.createObjectURL(new Blob([bytes.slice()], { type: "application/json" }));
  html("a", { href, download: name }).click();
  setTimeout(() => URL.revokeObjectURL(href), 60_000);
}
