import { closeBrackets, closeBracketsKeymap } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { cppLanguage } from "@codemirror/lang-cpp";
import { pythonLanguage } from "@codemirror/lang-python";
import {
  bracketMatching,
  indentOnInput,
  indentService,
  indentUnit,
  syntaxHighlighting,
} from "@codemirror/language";
import { lintGutter, nextDiagnostic, previousDiagnostic, setDiagnostics } from "@codemirror/lint";
import { search, searchKeymap } from "@codemirror/search";
import { Compartment, EditorState, type Extension } from "@codemirror/state";
import {
  EditorView,
  highlightSpecialChars,
  keymap,
  lineNumbers,
  placeholder,
} from "@codemirror/view";
import type { Language, Outcome, Reference, Spot } from "../protocol";
import { assistance } from "./assist";
import { highlighter } from "./highlight";
import {
  chosenLayer,
  diagnostics,
  fixLayer,
  lineAt,
  lineMark,
  rangeOf,
  relatedMarks,
} from "./marks";

export interface EditorEvents {
  edited(): void;
  /** Only when the user moved the cursor. */
  movedTo(line: number): void;
}

export class Editor {
  readonly #view: EditorView;
  readonly #syntax = new Compartment();
  #language: Language = "cpp";
  #reference: Reference | undefined;

  constructor(
    parent: HTMLElement,
    private readonly events: EditorEvents,
  ) {
    this.#view = new EditorView({ parent });
  }

  get text(): string {
    return this.#view.state.doc.toString();
  }

  get cursorLine(): number {
    const { doc, selection } = this.#view.state;
    return doc.lineAt(selection.main.head).number;
  }

  lineText(line: number): string {
    return lineAt(this.#view.state.doc, line).text.trim().slice(0, 200);
  }

  /** Starts on a new text. `fixed` are the lines to show as the fix of an example. */
  load(doc: string, fixed: number[] = []): void {
    this.#view.setState(EditorState.create({ doc, extensions: this.#extensions() }));
    const marks = fixed.map((line) => lineMark(this.#view.state.doc, line, "cm-fixed"));
    this.#view.dispatch({ effects: [fixLayer.effect.of(marks), EditorView.scrollIntoView(0)] });
  }

  focus(): void {
    this.#view.focus();
  }

  configure(language: Language, reference = this.#reference): void {
    if (language === this.#language && reference === this.#reference) return;
    [this.#language, this.#reference] = [language, reference];
    this.#view.dispatch({ effects: this.#syntax.reconfigure(this.#syntaxExtensions()) });
  }

  learn(reference: Reference): void {
    this.configure(this.#language, reference);
  }

  showFindings(outcome: Outcome | undefined): void {
    const { state } = this.#view;
    this.#view.dispatch(setDiagnostics(state, outcome ? diagnostics(state.doc, outcome) : []));
  }

  /** Marks the line of the chosen call, and the places that its findings relate to. */
  choose(line: number | undefined, related: Spot[]): void {
    const { doc } = this.#view.state;
    const chosen = line === undefined ? [] : [lineMark(doc, line, "cm-chosen")];
    this.#view.dispatch({
      effects: chosenLayer.effect.of([...chosen, ...relatedMarks(doc, related)]),
    });
  }

  /** Moves the cursor there. Only the editor scrolls: on a phone, the page stays where the finger is. */
  reveal(spot: Spot): void {
    const { from } = rangeOf(this.#view.state.doc, spot);
    this.#view.dispatch({ selection: { anchor: from } });
    this.#view.requestMeasure({
      read: (view) => view.lineBlockAt(Math.min(from, view.state.doc.length)),
      write({ top, height }, { scrollDOM }) {
        const below = top - scrollDOM.scrollTop;
        if (below < height || below > scrollDOM.clientHeight - 3 * height) {
          scrollDOM.scrollTop = top - scrollDOM.clientHeight / 2;
        }
      },
    });
  }

  #syntaxExtensions(): Extension {
    const grammar = this.#language === "python" ? pythonLanguage : cppLanguage;
    // An empty text counts as `.acl`. If Python is typed into it, C's rules would indent every line.
    const flat = this.#language === "acl" ? indentService.of(() => null) : [];
    return [grammar, flat, assistance(this.#reference, this.#language)];
  }

  // Tab is left to the browser, so that the keyboard is never trapped here.
  #extensions(): Extension {
    return [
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
      placeholder("Paste C, C++, pyACL or an .acl trace here, or drop a file."),
      keymap.of([
        ...closeBracketsKeymap,
        ...defaultKeymap,
        ...searchKeymap,
        ...historyKeymap,
        { key: "F8", run: nextDiagnostic, shift: previousDiagnostic },
      ]),
      this.#syntax.of(this.#syntaxExtensions()),
      chosenLayer.field,
      fixLayer.field,
      EditorView.contentAttributes.of({ "aria-label": "Program" }),
      // The page opens dropped files itself, whatever their encoding.
      EditorView.domEventHandlers({ drop: (event) => Boolean(event.dataTransfer?.files.length) }),
      EditorView.updateListener.of((update) => {
        if (update.docChanged) this.events.edited();
        else if (update.selectionSet && update.view.hasFocus) this.events.movedTo(this.cursorLine);
      }),
    ];
  }
}
