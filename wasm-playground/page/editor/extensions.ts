// How the editor behaves, whatever its file.

import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { cppLanguage } from "@codemirror/lang-cpp";
import {
  bracketMatching,
  indentOnInput,
  indentService,
  indentUnit,
  syntaxHighlighting,
  syntaxTree,
} from "@codemirror/language";
import { lintGutter } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import type { EditorState, Extension } from "@codemirror/state";
import {
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";
import type { Language, Reference } from "../protocol";
import { assistance } from "./assist";
import { highlighter } from "./highlight";
import { chosenLayer, fixLayer } from "./marks";

const SIMPLE = /^((Expression|Assign|Return|Assert)Statement|Declaration|CallExpression)$/;
const BLOCK = /^(CompoundStatement|Body)$/;

// Tab is left to the browser, so that the keyboard is never trapped here.
export const basics: Extension = [
  lintGutter(),
  lineNumbers(),
  highlightSpecialChars(),
  history(),
  indentOnInput(),
  indentUnit.of("    "),
  bracketMatching(),
  closeBrackets(),
  search({ top: true }),
  syntaxHighlighting(highlighter),
  placeholder("Paste C, C++, pyACL or an .acl trace here, or drop files or a folder."),
  keymap.of([...closeBracketsKeymap, ...defaultKeymap, ...searchKeymap, ...historyKeymap]),
  chosenLayer.field,
  fixLayer.field,
  EditorView.contentAttributes.of({ "aria-label": "Program" }),
  // The page opens dropped files itself, whatever their encoding.
  EditorView.domEventHandlers({ drop: (event) => Boolean(event.dataTransfer?.files.length) }),
];

let pythonLanguage: Extension | undefined;

/** Tells whether Python's grammar has only now come. Without it, Python is plain text. */
export async function loadPython(): Promise<boolean> {
  if (pythonLanguage) return false;
  pythonLanguage = (await import("./python").catch(() => undefined))?.pythonLanguage;
  return Boolean(pythonLanguage);
}

export function syntax(language: Language, reference: Reference | undefined): Extension {
  const grammar = language === "python" ? (pythonLanguage ?? []) : cppLanguage;
  // An empty text counts as `.acl`. If Python is typed into it, C's rules would indent every line.
  const flat = language === "acl" ? indentService.of(() => null) : [];
  return [grammar, flat, assistance(reference, language)];
}

/** The first and the last line of the simple statement that the cursor is in, or else its own. */
export function statementLines(state: EditorState): [number, number] {
  const line = state.doc.lineAt(state.selection.main.head);
  const start = line.from + line.text.length - line.text.trimStart().length;
  let { from, to } = line;
  for (
    let it = syntaxTree(state).resolve(start, 1);
    it.parent && !BLOCK.test(it.name);
    it = it.parent
  ) {
    if (SIMPLE.test(it.name)) ({ from, to } = it);
  }
  return [state.doc.lineAt(from).number, state.doc.lineAt(to).number];
}
