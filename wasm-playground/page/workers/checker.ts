// The starter answers what it can, until the whole module has been needed or asked for.

import startStarter, * as starter from "../../generated/starter/starter.js";
import starterAddress from "../../generated/starter/starter_bg.wasm";
import startWhole, * as whole from "../../generated/whole/whole.js";
import wholeAddress from "../../generated/whole/whole_bg.wasm";
import { fromBase64 } from "../program";
import type { Attachment, Program } from "../protocol";
import { loader, type Request, serve } from "./serve";

let basic: Pick<typeof starter, "detect" | "reference"> = starter;
let checker: starter.Checker;
let wholeChecker: whole.Checker;
/** What the module holds, so that a model is read only once. */
const attached = new Map<string, { identity: string; problem: string | undefined }>();

const loadStarter = loader(startStarter, starterAddress, () => {
  checker ??= new starter.Checker();
});
const loadWhole = loader(startWhole, wholeAddress, () => {
  wholeChecker = new whole.Checker();
  [basic, checker] = [whole, wholeChecker];
});

/** Hands the module the sources, and gives the settings. */
function set({ files, language, chip }: Program): [string | undefined, string | undefined] {
  checker.clearSources();
  // A single file's name must not decide the language of what is pasted over it.
  for (const { name, text } of files) checker.setSource(files.length > 1 ? name : "", text);
  return [language === "auto" ? undefined : language, chip || undefined];
}

async function attach(attachments: Attachment[]): Promise<void> {
  const identityOf = ({ data, file }: Attachment) =>
    data ?? (file ? `${file.size} ${file.lastModified}` : "missing!");
  for (const [name, { identity }] of attached) {
    if (attachments.some((it) => it.name === name && identityOf(it) === identity)) continue;
    wholeChecker.detach(name);
    attached.delete(name);
  }
  for (const attachment of attachments.filter(({ name }) => !attached.has(name))) {
    const { name, data, file } = attachment;
    // A file that has gone from the disk since is simply unknown again.
    const read = await file?.arrayBuffer().catch(() => undefined);
    const bytes = data === undefined ? read && new Uint8Array(read) : fromBase64(data);
    const problem = bytes && wholeChecker.attach(name, bytes);
    attached.set(name, { identity: identityOf(attachment), problem });
  }
}

const basicMethods = {
  check: (program: Program) => checker.checkToJson(...set(program)),
  states: (program: Program, first: number, end: number) =>
    checker.states(first, end, ...set(program)),
  reference: () => basic.reference(),
  preload: () => void loadWhole().catch(() => undefined),
};

const methods = {
  ...basicMethods,
  trace: (program: Program) => wholeChecker.trace(...set(program)),
  report({ files }: Program, title: string) {
    checker.clearSources();
    for (const { name, text } of files) checker.setSource(name, text);
    return wholeChecker.report(title);
  },
  /** Each attached model that cannot be read, and why. */
  unreadable: ({ attachments }: Program) =>
    attachments.flatMap(({ name }): [string, string][] => {
      const problem = attached.get(name)?.problem;
      return problem ? [[name, problem]] : [];
    }),
  languagesOf: (names: string[]) => names.map((name) => whole.languageOf(name)),
  detect: whole.detect,
  decode: whole.decode,
  decodeLog: whole.decodeLog,
  isLog: whole.isLog,
  readLog: whole.readLog,
  rulePage: whole.rulePage,
  explain: whole.explain,
};

export type CheckerMethods = typeof methods;

function isProgram(value: unknown): value is Program {
  return typeof value === "object" && value !== null && "files" in value;
}

function needsWhole({ files: [file, ...others], attachments, language }: Program): boolean {
  if (!file || others.length > 0 || attachments.length > 0) return true;
  return (language === "auto" ? starter.detect("", file.text) : language) !== "acl";
}

async function prepare({ method, args: [first] }: Request): Promise<void> {
  const program = isProgram(first) ? first : undefined;
  if (basic !== whole && method in basicMethods) {
    await loadStarter();
    if (!program || !needsWhole(program)) return;
  }
  await loadWhole();
  if (program) await attach(program.attachments);
}

serve(methods, prepare);
