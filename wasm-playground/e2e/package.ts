// The npm package, as a project outside the checkout installs it.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";
import { test } from "node:test";

test("the example of the npm package's README passes the type checker, and runs in Node", (t) => {
  const cwd = mkdtempSync(join(tmpdir(), "aclguard-"));
  t.after(() => rmSync(cwd, { recursive: true }));
  const run = (program: string, ...words: string[]) =>
    execFileSync(program, words, { cwd, encoding: "utf8" });
  const { name, version } = JSON.parse(readFileSync("generated/whole/package.json", "utf8"));
  writeFileSync(join(cwd, "package.json"), '{"type": "module"}');
  run("npm", "install", "--offline", "--no-audit", resolve(`generated/${name}-${version}.tgz`));

  const readme = readFileSync(join(cwd, "node_modules", name, "README.md"), "utf8");
  const [, example, , output] = readme.split(/^```\w*\n/m);
  // If the results had no types, this line would pass, and its comment would fail.
  writeFileSync(join(cwd, "use.ts"), `${example}\n// @ts-expect-error\nchecker.check().verdict;\n`);
  const types = ["--types", "node", "--typeRoots", resolve("node_modules/@types")];
  run(resolve("node_modules/.bin/tsc"), "--strict", "--module", "nodenext", ...types, "use.ts");
  assert.equal(run("node", "use.js"), output);
});
