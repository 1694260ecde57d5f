// Reads pyACL's signatures from the project's stand-in for that package.

import { readdirSync, readFileSync } from "node:fs";

const FOLDER = "../tools/sdk/python/acl";

export interface PythonSignature {
  /** Such as `acl.rt.malloc`. */
  name: string;
  parameters: string[];
  returns: string;
}

function signaturesIn(file: string): PythonSignature[] {
  const module = file === "_top.py" ? "acl" : `acl.${file.replace(".py", "")}`;
  const text = readFileSync(`${FOLDER}/${file}`, "utf8");
  return [...text.matchAll(/^def ([a-z]\w*)\(([^)]*)\) -> (.+):$/gm)].map(
    ([, name, list = "", returns = ""]) => ({
      name: `${module}.${name}`,
      // A comma within a type's brackets is not followed by a parameter's name.
      parameters: list
        .split(/,\s*(?=\w+:|$)/)
        .map((it) => it.trim())
        .filter(Boolean),
      returns,
    }),
  );
}

export function readPyacl(): PythonSignature[] {
  const files = readdirSync(FOLDER).filter((file) => /^(_top|[a-z]+)\.py$/.test(file));
  return files.sort().flatMap(signaturesIn);
}
