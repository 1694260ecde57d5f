// Share links. The program stands in the fragment, which a browser never sends to a server.
//
// Version 1 is `#v1=` and then, in base64url, the raw DEFLATE of the UTF-8 JSON of a `Program`.
// People keep links, so every version must stay readable.

import { LANGUAGES, type Program } from "./protocol";

const VERSION = 1;
export const MOST_TEXT_BYTES = 16 * 1024 * 1024;

const DAMAGED = "it is damaged or was cut short";

export async function toFragment({ text, language, chip }: Program): Promise<string> {
  const json = new Blob([JSON.stringify({ text, language, chip })]);
  const packed = new Response(json.stream().pipeThrough(new CompressionStream("deflate-raw")));
  const bytes = Array.from(new Uint8Array(await packed.arrayBuffer()));
  const base64 = btoa(bytes.map((byte) => String.fromCharCode(byte)).join(""));
  return `#v${VERSION}=${base64.replaceAll("+", "-").replaceAll("/", "_").replaceAll("=", "")}`;
}

/** Fails with the reason, which completes "This link cannot be opened: ". */
export async function fromFragment(fragment: string): Promise<Program> {
  const [, version, data] = /^#v(\d{1,9})=(.*)$/s.exec(fragment) ?? [];
  if (version === undefined || data === undefined) throw new Error("it is not a share link");
  if (Number(version) !== VERSION) {
    throw new Error(`it is in version ${version}, and this page reads version ${VERSION}`);
  }
  const value = await unpack(data).catch((error: unknown) => {
    throw error instanceof RangeError ? error : new Error(DAMAGED);
  });
  if (!isProgram(value)) throw new Error(DAMAGED);
  return { text: value.text, language: value.language, chip: value.chip };
}

export function isProgram(value: unknown): value is Program {
  const { text, language, chip } = Object(value) as Record<string, unknown>;
  const isKnown = ["auto", ...LANGUAGES].some((known) => known === language);
  return typeof text === "string" && typeof chip === "string" && isKnown;
}

async function unpack(data: string): Promise<unknown> {
  const binary = atob(data.replaceAll("-", "+").replaceAll("_", "/"));
  const packed = new Blob([Uint8Array.from(binary, (character) => character.charCodeAt(0))]);
  const reader = packed.stream().pipeThrough(new DecompressionStream("deflate-raw")).getReader();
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
