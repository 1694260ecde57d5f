// Share links. The program stands in the fragment, which a browser never sends to a server.
//
// People keep links, so every version must stay readable. `docs/playground.md` describes them.

import { fromBase64, MOST_TEXT_BYTES, readProgram, storable, toBase64 } from "./program";
import type { Program } from "./protocol";

const VERSION = 2;
/** Unlike raw DEFLATE, gzip ends in a checksum of the text. */
const PACKINGS = new Map<number, CompressionFormat>([
  [1, "deflate-raw"],
  [2, "gzip"],
]);
/** Firefox opens no address of more than a MiB. */
const LONGEST_FRAGMENT = 1_000_000;

const DAMAGED = "it is damaged or was cut short";

async function pack(program: Program): Promise<string | undefined> {
  const json = new Blob([JSON.stringify(program)]);
  if (json.size > MOST_TEXT_BYTES) return undefined;
  const packed = new Response(json.stream().pipeThrough(new CompressionStream("gzip")));
  const base64 = toBase64(new Uint8Array(await packed.arrayBuffer()));
  const data = base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "");
  return data.length > LONGEST_FRAGMENT ? undefined : `#v${VERSION}=${data}`;
}

/** `leftOut` names the attachments that did not fit. Fails if the sources alone do not. */
export async function toFragment(
  program: Program,
): Promise<{ fragment: string; leftOut: string[] }> {
  const bare = { ...program, attachments: program.attachments.map(({ name }) => ({ name })) };
  for (const held of [storable(program), storable(bare)]) {
    const fragment = await pack(held);
    const leftOut = held.attachments.filter(({ data }) => data === undefined);
    if (fragment) return { fragment, leftOut: leftOut.map(({ name }) => name) };
  }
  throw new Error("the program is too large for a link; send its files instead");
}

/** Fails with the reason, which completes "This link cannot be opened: ". */
export async function fromFragment(fragment: string): Promise<Program> {
  const [, version, data] = /^#v(\d{1,9})=(.*)$/s.exec(fragment) ?? [];
  if (version === undefined || data === undefined) throw new Error("it is not a share link");
  const packing = PACKINGS.get(Number(version));
  if (!packing) {
    throw new Error(`it is in version ${version}, and this page reads up to version ${VERSION}`);
  }
  const value = await unpack(data, packing).catch((error: unknown) => {
    throw error instanceof RangeError ? error : new Error(DAMAGED);
  });
  const program = readProgram(value);
  if (!program) throw new Error(DAMAGED);
  return program;
}

async function unpack(data: string, packing: CompressionFormat): Promise<unknown> {
  const packed = new Blob([fromBase64(data.replaceAll("-", "+").replaceAll("_", "/"))]);
  const reader = packed.stream().pipeThrough(new DecompressionStream(packing)).getReader();
  const decoder = new TextDecoder("utf-8", { fatal: true });
  let [json, size] = ["", 0];
  for (let part = await reader.read(); !part.done; part = await reader.read()) {
    // A short link can unpack to gigabytes.
    size += part.value.length;
    if (size > MOST_TEXT_BYTES) throw new RangeError("its text is larger than 16 MiB");
    json += decoder.decode(part.value, { stream: true });
  }
  return JSON.parse(json + decoder.decode());
}
