// Sorts picked files into a program, its attachments and logs, and says what is left out.

import { counted, listed } from "../dom";
import type { OpenWork } from "../open-work";
import { MOST_KEPT_BYTES, MOST_TEXT_BYTES, mentions, programOf, toBase64 } from "../program";
import type { Attachment, Program, SourceFile } from "../protocol";
import { bytesOf, type Checker, MOST_BYTES, reasonOf, requireAtMost } from "../remote";
import { addNotice, clearNotices } from "../shell";
import type { Workbench } from "../workbench";
import type { Picked } from "./picking";

export interface Parts {
  checker: Checker;
  workbench: Workbench;
  work: OpenWork;
  openLog(content: Blob): void;
}

/** The language stays automatic where it can, for whatever is pasted next. */
export async function languageFor(
  checker: Checker,
  { name, text }: SourceFile,
): Promise<Program["language"]> {
  const language = await checker.call("detect", name, text);
  return language === (await checker.call("detect", "", text)) ? "auto" : language;
}

async function readSource(checker: Checker, { path, file }: Picked): Promise<SourceFile> {
  const text = await checker.call("decode", path, await bytesOf(file, MOST_TEXT_BYTES));
  // Only a notebook's code is kept.
  return { name: path.replace(/\.ipynb$/i, "$&.py"), text };
}

async function readAttachment({ file }: Picked): Promise<Attachment> {
  const { name } = file;
  requireAtMost(file, /\.om$/i.test(name) ? MOST_BYTES : MOST_TEXT_BYTES);
  if (file.size > MOST_KEPT_BYTES) return { name, file };
  return { name, data: toBase64(await bytesOf(file)) };
}

/** A header that the open program lacks joins it. */
function joins(program: Program, { name }: SourceFile): boolean {
  const isIncluded = mentions(program, `#include "${name}"`);
  return isIncluded && !program.files.some((it) => it.name.split("/").at(-1) === name);
}

async function openProgram(
  { checker, workbench, work }: Parts,
  files: SourceFile[],
  attachments: Attachment[],
  folder: string | undefined,
): Promise<void> {
  const [first] = files;
  if (!first || files.every((file) => joins(workbench.program, file))) {
    return workbench.add(files, attachments);
  }
  const main = files.find(({ text }) => /\bmain\s*\(|__main__/.test(text)) ?? first;
  const others = files.length > 1 ? ` and ${counted(files.length - 1, "other file")}` : "";
  const language = files.length > 1 ? "auto" : await languageFor(checker, first);
  const program = programOf("", { files, attachments, language });
  work.openOwn(folder ?? main.name + others, program, main.name);
}

/** The name of the folder that holds them all, and their paths within it. */
function withinFolder(picked: Picked[]): [string | undefined, Picked[]] {
  const [folder] = picked[0]?.path.split("/") ?? [];
  const sorted = picked.toSorted((a, b) => (a.path < b.path ? -1 : 1));
  if (!folder || !picked.every(({ path }) => path.startsWith(`${folder}/`)))
    return [undefined, sorted];
  return [folder, sorted.map(({ path, file }) => ({ path: path.slice(folder.length + 1), file }))];
}

export async function openFiles(all: Picked[], isLog: boolean, parts: Parts): Promise<void> {
  const { checker, workbench } = parts;
  const [folder, picked] = withinFolder(all);
  const [problems, left] = [[] as string[], new Set(picked)];
  const take = async <Item>(chosen: Picked[], read: (it: Picked) => Item | Promise<Item>) => {
    const items: Item[] = [];
    for (const it of chosen) {
      left.delete(it);
      try {
        items.push(await read(it));
      } catch (error) {
        problems.push(`${it.path} cannot be opened: ${reasonOf(error)}.`);
      }
    }
    return items;
  };
  const languages = await checker.call(
    "languagesOf",
    picked.map(({ path }) => path),
  );
  const isAttachment = ({ path }: Picked) => !isLog && /\.(om|json)$/i.test(path);
  const [sources, lists, logs]: [Picked[], Picked[], Picked[]] = [[], [], []];
  picked.forEach((it, index) => {
    const isRepeated = picked[index - 1]?.path === it.path;
    if (languages[index] && !isLog && !isRepeated)
      (languages[index] === "acl" ? lists : sources).push(it);
  });
  // Beside source code, other text is seldom meant. Without any, the content tells what it is.
  const unknown = picked.filter((it, index) => isLog || (!languages[index] && !isAttachment(it)));
  for (const it of folder && sources.length > 0 ? [] : unknown) {
    const isNamedLog = isLog || /\.(log|out|err)$/i.test(it.path);
    const isSmall = it.file.size <= MOST_TEXT_BYTES;
    if (
      isNamedLog ||
      (isSmall ? await checker.call("isLog", await bytesOf(it.file)) : /\.txt$/i.test(it.path))
    ) {
      logs.push(it);
    } else if (!folder) lists.push(it);
  }
  const size = sources.reduce((sum, { file }) => sum + file.size, 0);
  if (sources.length > 1) requireAtMost({ size }, MOST_TEXT_BYTES);

  // An `.acl` file is a program of its own.
  const files = await take(sources.length > 0 ? sources : lists.slice(0, 1), (it) =>
    readSource(checker, it),
  );
  // A program finds an attachment by its name alone, and a folder holds much that is never loaded.
  const isWanted = ({ file }: Picked, index: number, others: Picked[]) =>
    others.findIndex((it) => it.file.name === file.name) === index &&
    (!folder || files.length === 0 || /\.om$/i.test(file.name) || mentions({ files }, file.name));
  const attachments = await take(picked.filter(isAttachment).filter(isWanted), readAttachment);
  const contents = await take(logs, ({ file }) => file);

  clearNotices();
  if (files.length + attachments.length > 0) await openProgram(parts, files, attachments, folder);
  if (contents.length > 0) {
    parts.openLog(new Blob(contents.flatMap((it, index) => (index > 0 ? ["\n", it] : it))));
  }
  const unreadable =
    attachments.length > 0 ? await checker.call("unreadable", workbench.program) : [];
  for (const [name, reason] of unreadable) {
    problems.push(`${name} is attached, but is not a readable model: ${reason}.`);
  }
  if (picked.length === 0) problems.push("The folder is empty.");
  if (problems.length > 0) addNotice("problem", listed(problems, " "));
  if (left.size > 0) {
    addNotice(
      "offer",
      `Left out, as no part of this program: ${listed([...left].map(({ path }) => path))}.`,
    );
  }
}
