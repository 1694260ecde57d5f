// Bundles the page into `dist`. `cargo xtask playground` has put the WASM modules in `generated`.

import { readdirSync, readFileSync, rmSync, writeFileSync } from "node:fs";
import { basename } from "node:path";
import { gzipSync } from "node:zlib";
import { type BuildOptions, build } from "esbuild";
import { readGallery } from "./gallery";
import { readPyacl } from "./pyacl";

const MOST_FIRST_LOAD_BYTES = 1_000_000;
/** Fetched only once the user does something. */
const LAZY = /^(whole|contract|cases|rule-files|python)[-_]/;

/** Gives each output's name by its plain one. A name holds a hash, so no cache mixes two releases. */
async function bundle(
  entryPoints: string[],
  options: BuildOptions = {},
): Promise<Map<string, string>> {
  const { metafile } = await build({
    entryPoints,
    bundle: true,
    minify: true,
    format: "esm",
    target: ["chrome123", "firefox120", "safari17.5"],
    outdir: "dist",
    entryNames: "[name]-[hash]",
    loader: { ".wasm": "file", ".data": "file", ".svg": "copy" },
    ...options,
    metafile: true,
  });
  const names = Object.keys(metafile.outputs).map((path) => basename(path));
  return new Map(names.map((name) => [name.replace(/-\w+\./, "."), name]));
}

rmSync("dist", { recursive: true, force: true });
const workers = await bundle(["page/workers/checker.ts", "page/workers/contract.ts"]);
const define = {
  WORKERS: JSON.stringify({
    checker: workers.get("checker.js"),
    contract: workers.get("contract.js"),
  }),
  GALLERY: JSON.stringify(readGallery()),
  PYACL: JSON.stringify(readPyacl()),
};
const outputs = await bundle(["page/main.ts", "page/style/style.css", "page/icon.svg"], {
  define,
  splitting: true,
});
const page = readFileSync("page/index.html", "utf8").replace(
  /\{\{(.+?)\}\}/g,
  (_, name: string) => {
    const output = outputs.get(name);
    if (!output) throw new Error(`page/index.html names ${name}, which was not built`);
    return output;
  },
);
writeFileSync("dist/index.html", page);

let firstLoad = 0;
for (const name of readdirSync("dist").sort()) {
  const size = gzipSync(readFileSync(`dist/${name}`)).length;
  console.log(`${String(size).padStart(9)}  ${name}${LAZY.test(name) ? " (on demand)" : ""}`);
  if (!LAZY.test(name)) firstLoad += size;
}
console.log(`${String(firstLoad).padStart(9)}  bytes in the first load, gzipped`);
if (firstLoad > MOST_FIRST_LOAD_BYTES) {
  throw new Error(`the first load may take at most ${MOST_FIRST_LOAD_BYTES} bytes`);
}
