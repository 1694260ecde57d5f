// The starter answers what it can, until the whole module has been needed or asked for.

import startStarter, * as starter from "../../generated/starter.js";
import starterAddress from "../../generated/starter_bg.wasm";
import startWhole, * as whole from "../../generated/whole.js";
import wholeAddress from "../../generated/whole_bg.wasm";
import type { Language, Program } from "../protocol";
import { loader, type Request, serve } from "./serve";

let basic: Pick<typeof starter, "detect" | "reference"> = starter;
let checker: Pick<starter.Checker, "check" | "states">;
let wholeChecker: whole.Checker;

const loadStarter = loader(startStarter, starterAddress, () => {
  checker ??= starter.Checker.start();
});
const loadWhole = loader(startWhole, wholeAddress, () => {
  wholeChecker = whole.Checker.start();
  [basic, checker] = [whole, wholeChecker];
});

/** An `.acl` text is a whole program. A few bare calls were more likely cut out of a C function. */
function detect(name: string, text: string): Language {
  const language = basic.detect(name, text) as Language;
  const isWhole = /\.acl$/i.test(name) || /\bacl(Init|Finalize)|\/\/[@=] /.test(text);
  return language === "acl" && !isWhole && /\bacl\w+ ?\(/.test(text) ? "cpp" : language;
}

function input({ text, language, chip }: Program): [string, Language, string] {
  return [text, language === "auto" ? detect("", text) : language, chip];
}

// Large results stay JSON text, which crosses to the page faster than objects do.
const basicMethods = {
  check(program: Program) {
    const [text, language, chip] = input(program);
    return { language, json: checker.check(text, language, chip) };
  },
  states: (program: Program, first: number, end: number) =>
    checker.states(...input(program), first, end),
  reference: () => basic.reference(),
  preload: () => void loadWhole().catch(() => undefined),
};

const methods = {
  ...basicMethods,
  trace: (program: Program) => wholeChecker.trace(...input(program)),
  report: (name: string, text: string) => wholeChecker.report(name, text),
  attach: (name: string, bytes: Uint8Array) => wholeChecker.attach(name, bytes),
  detach: (name: string) => wholeChecker.detach(name),
  detect,
  decode: whole.decode,
  rulePage: whole.rule_page,
  explain: whole.explain_topic,
  readLog: whole.read_log,
};

export type CheckerMethods = typeof methods;

async function prepare({ method, args: [program] }: Request): Promise<void> {
  if (basic === whole || !(method in basicMethods)) return loadWhole();
  await loadStarter();
  if (program && input(program as Program)[1] !== "acl") await loadWhole();
}

serve(methods, prepare);
