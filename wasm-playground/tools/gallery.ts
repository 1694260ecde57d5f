// Reads `gallery/`. One file holds both versions of an example:
//
//     // Group | Title | the rule that the broken version breaks
//     // What there is to learn, in one or more lines.
//     a line of both versions
//     a line of the broken version  //-
//     a line of the fixed version  //+
//
// Python has `#` in place of `//`.

import { readdirSync, readFileSync } from "node:fs";
import { LANGUAGES, type Language } from "../page/protocol";

export interface Example {
  id: string;
  group: string;
  title: string;
  rule: string;
  about: string;
  language: Language;
  broken: string;
  fixed: string;
  /** The lines that only the fixed version has, from 1. */
  fixedLines: number[];
}

function parse(file: string, text: string): Example {
  const [heading = "", ...rest] = text.trimEnd().split("\n");
  const [group, title, rule] = heading.replace(/^\S+ /, "").split(" | ");
  const [, id, extension] = /^\d+-(.+)\.(\w+)$/.exec(file) ?? [];
  const language = LANGUAGES.find((it) => it === (extension === "py" ? "python" : extension));
  if (!id || !group || !title || !rule || !language) {
    throw new Error(
      `gallery/${file} needs a name like 10-id.cpp, and a first line "// Group | Title | rule"`,
    );
  }
  const comments = rest.splice(
    0,
    rest.findIndex((line) => !/^(\/\/|#) /.test(line)),
  );
  const about = comments.map((line) => line.replace(/^\S+ /, "")).join(" ");
  const lines = rest.map((line) => {
    const [, code = line, side] = /^(.*?)\s*(?:\/\/|#)([+-])$/.exec(line) ?? [];
    return { code, side };
  });
  const without = (side: string) => lines.filter((line) => line.side !== side);
  const join = (side: string) =>
    without(side)
      .map(({ code }) => `${code}\n`)
      .join("");
  const fixedLines = without("-").flatMap(({ side }, index) => (side ? index + 1 : []));
  return {
    id,
    group,
    title,
    rule,
    about,
    language,
    broken: join("+"),
    fixed: join("-"),
    fixedLines,
  };
}

export function readGallery(): Example[] {
  const files = readdirSync("gallery").sort();
  return files.map((file) => parse(file, readFileSync(`gallery/${file}`, "utf8")));
}
