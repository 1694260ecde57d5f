// What `tools/build.ts` supplies.

/** Its address, relative to the script that imports it. */
declare module "*_bg.wasm" {
  const address: string;
  export default address;
}

declare module "*.data" {
  const address: string;
  export default address;
}

declare const WORKERS: { checker: string; contract: string };
declare const GALLERY: import("../tools/gallery").Example[];
declare const PYACL: import("../tools/pyacl").PythonSignature[];
