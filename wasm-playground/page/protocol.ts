// What the page gives the checker, and what it gets back.

import type { Language } from "../src/shapes";

export type * from "../src/shapes";

export const LANGUAGES: readonly Language[] = ["cpp", "python", "acl"];

export interface SourceFile {
  /** Its path within the program. A text that was typed or pasted has none. */
  name: string;
  text: string;
}

/** A model or a configuration. One with neither field was too large for its link or draft. */
export interface Attachment {
  name: string;
  /** The bytes of a small one, in base64. */
  data?: string;
  /** A large one stays on the disk. */
  file?: File;
}

/** All that decides a check. It has at least one file. An empty chip leaves the choice to the text. */
export interface Program {
  files: SourceFile[];
  attachments: Attachment[];
  language: Language | "auto";
  chip: string;
}
