// Programs as links and drafts hold them.

import { type Attachment, LANGUAGES, type Program, type SourceFile } from "./protocol";

export const MOST_TEXT_BYTES = 16 * 1024 * 1024;
/** Links and drafts hold only the name of a larger attachment. */
export const MOST_KEPT_BYTES = 128 * 1024;

const BASE64 = /^[A-Za-z0-9+/]*={0,2}$/;

export function toBase64(bytes: Iterable<number>): string {
  return btoa(Array.from(bytes, (byte) => String.fromCharCode(byte)).join(""));
}

export function fromBase64(text: string): Uint8Array<ArrayBuffer> {
  return Uint8Array.from(atob(text), (character) => character.charCodeAt(0));
}

/** The build writes files as lists of bytes, by name. */
export function attachmentsOf(files: Record<string, number[]>): Attachment[] {
  return Object.entries(files).map(([name, bytes]) => ({ name, data: toBase64(bytes) }));
}

export function programOf(text: string, rest: Partial<Program> = {}): Program {
  return { files: [{ name: "", text }], attachments: [], language: "auto", chip: "", ...rest };
}

export function mentions({ files }: Pick<Program, "files">, word: string): boolean {
  return files.some(({ text }) => text.includes(word));
}

export function hasSameTexts({ files }: Program, other: Program): boolean {
  const isSame = ({ name, text }: SourceFile, index: number) =>
    name === other.files[index]?.name && text === other.files[index].text;
  return files.length === other.files.length && files.every(isSame);
}

/** What JSON can hold of it. */
export function storable(program: Program): Program {
  return { ...program, attachments: program.attachments.map(({ name, data }) => ({ name, data })) };
}

/** The fields of a value that came from outside, and may be anything. */
export function fieldsOf(value: unknown): Record<string, unknown> {
  return Object(value);
}

function readList<Item extends { name: string }>(
  list: unknown,
  read: (name: string, fields: Record<string, unknown>) => Item | undefined,
): Item[] | undefined {
  if (!Array.isArray(list)) return undefined;
  const items = list
    .map(fieldsOf)
    .flatMap((it) => (typeof it.name === "string" && read(it.name, it)) || []);
  return new Set(items.map(({ name }) => name)).size === list.length ? items : undefined;
}

/** Reads either format. Format 1 has one `text` in place of the files, and no attachments. */
export function readProgram(value: unknown): Program | undefined {
  const fields = fieldsOf(value);
  const files = readList(fields.files ?? [{ name: "", text: fields.text }], (name, { text }) =>
    typeof text === "string" ? { name, text } : undefined,
  );
  const attachments = readList<Attachment>(fields.attachments ?? [], (name, { data }) => {
    if (data === undefined) return { name };
    const isSound = typeof data === "string" && data.length % 4 === 0 && BASE64.test(data);
    return isSound ? { name, data } : undefined;
  });
  const language = (["auto", ...LANGUAGES] as const).find((it) => it === fields.language);
  const { chip } = fields;
  if (!files?.length || !attachments || !language || typeof chip !== "string") return undefined;
  return { files, attachments, language, chip };
}
