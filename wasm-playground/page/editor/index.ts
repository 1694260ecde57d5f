// The editor. It shows one of the program's files, and each keeps its own cursor and history.

import { isolateHistory, undo } from "@codemirror/commands";
import { nextDiagnostic, previousDiagnostic, setDiagnostics } from "@codemirror/lint";
import { Annotation, Compartment, EditorState, Text } from "@codemirror/state";
import { EditorView, keymap, type ViewUpdate } from "@codemirror/view";
import type { Cursor, Site } from "../choice";
import { listFiles, markShownFile } from "../files/lists";
import type { Fix, Language, Outcome, Reference, SourceFile, Spot } from "../protocol";
import { basics, loadPython, statementLines, syntax } from "./extensions";
import {
  chosenLayer,
  diagnostics,
  fixLayer,
  lineAt,
  lineMark,
  rangeOf,
  relatedMarks,
} from "./marks";

/** Marks a move of the cursor that the user did not make. */
const revealed = Annotation.define<true>();

export interface Paste {
  text: string;
  /** Undoes it, unless the text has changed since. Gives the way to paste it after all. */
  takeBack(): (() => void) | undefined;
}

export interface EditorEvents {
  edited(): void;
  /** Only when the user moved the cursor. */
  moved(): void;
  /** Not for a few words that are pasted into a line. */
  pasted(paste: Paste): void;
}

interface OpenFile {
  name: string;
  doc: Text;
  /** As it was when the file was last shown. */
  state?: EditorState;
}

function openFile({ name, text }: SourceFile): OpenFile {
  return { name, doc: Text.of(text.split(/\r\n?|\n/)) };
}

export class Editor {
  readonly #view: EditorView;
  readonly #syntax = new Compartment();
  #shown = openFile({ name: "", text: "" });
  #files = [this.#shown];
  #language: Language = "cpp";
  #reference: Reference | undefined;
  #outcome: Outcome | undefined;
  #chosen: { site: Site | undefined; related: Spot[] } = { site: undefined, related: [] };
  #followed: { file: OpenFile; offset: number } | undefined;

  constructor(
    private readonly parent: HTMLElement,
    private readonly events: EditorEvents,
  ) {
    this.#view = new EditorView({ parent });
  }

  get files(): SourceFile[] {
    return this.#files.map(({ name, doc }) => ({ name, text: doc.toString() }));
  }

  get shownFile(): string {
    return this.#shown.name;
  }

  get cursor(): Cursor {
    const { state } = this.#view;
    const [firstLine, lastLine] = statementLines(state);
    return { ...this.#siteAt(this.#shown, state.selection.main.head), firstLine, lastLine };
  }

  /** Where the site that was given to `follow` stands, after the edits since. */
  get followed(): Site | undefined {
    return this.#followed && this.#siteAt(this.#followed.file, this.#followed.offset);
  }

  follow(site: Site): void {
    const file = this.#fileOf(site);
    this.#followed = { file, offset: rangeOf(file.doc, { ...site, to: site.from + 1 }).from };
  }

  lineText(site: Site): string {
    return lineAt(this.#fileOf(site).doc, site.line).text.trim().slice(0, 200);
  }

  /** Starts on a new program. `fixed` are the lines to show as the fix of an example. */
  load(files: SourceFile[], shown: string | undefined, fixed: number[]): void {
    this.#files = files.map(openFile);
    [this.#outcome, this.#followed] = [undefined, undefined];
    this.#chosen = { site: undefined, related: [] };
    this.#listFiles();
    this.#show(this.#files.find(({ name }) => name === shown) ?? this.#files[0] ?? this.#shown);
    const marks = fixed.map((line) => lineMark(this.#shown.doc, line, "cm-fixed"));
    this.#view.dispatch({ effects: fixLayer.effect.of(marks) });
  }

  /** Adds headers. Among several files, the extension tells the language. */
  add(files: SourceFile[]): void {
    const [first] = this.#files;
    if (first && this.#files.length === 1 && !/\.(c|cc|cpp|cxx|h|hpp)$/i.test(first.name)) {
      first.name = `${first.name || "main"}.cpp`;
    }
    this.#files.push(...files.map(openFile));
    this.#listFiles();
    markShownFile(this.#shown.name);
  }

  focus(): void {
    this.#view.focus();
  }

  learn(reference: Reference): void {
    this.#reference = reference;
    this.#configure();
  }

  showOutcome(outcome: Outcome | undefined): void {
    this.#outcome = outcome;
    if (this.#languageNow() !== this.#language) this.#configure();
    this.#showFindings();
  }

  /** Marks the line of the chosen call, and the places that its findings relate to. */
  choose(site: Site | undefined, related: Spot[]): void {
    this.#chosen = { site, related };
    const { doc } = this.#shown;
    const chosen = site && this.#isShown(site) ? [lineMark(doc, site.line, "cm-chosen")] : [];
    const marks = relatedMarks(doc, related.filter(this.#isShown));
    this.#view.dispatch({ effects: chosenLayer.effect.of([...chosen, ...marks]) });
  }

  /** Moves the cursor there. Only the editor scrolls: on a phone, the page stays where the finger is. */
  reveal(spot: Spot): void {
    if (!this.#isShown(spot)) this.#show(this.#fileOf(spot));
    const { from } = rangeOf(this.#shown.doc, spot);
    this.#view.dispatch({ selection: { anchor: from }, annotations: revealed.of(true) });
    this.#scrollTo(from);
  }

  /** On a phone, the editor is above the findings and the timeline. */
  bringIntoView(): void {
    this.parent.scrollIntoView({ block: "nearest" });
  }

  /** Puts in the lines of a fix, as one step that can be undone. */
  insert({ before, lines }: Fix): void {
    this.reveal(before);
    const { doc } = this.#shown;
    const isAtEnd = before.line > doc.lines;
    const from = isAtEnd ? doc.length : doc.line(before.line).from;
    const insert = isAtEnd ? `\n${lines.join("\n")}` : `${lines.join("\n")}\n`;
    this.#view.dispatch({ changes: { from, insert }, annotations: isolateHistory.of("full") });
    const marks = lines.map((_, index) =>
      lineMark(this.#shown.doc, before.line + index, "cm-fixed"),
    );
    this.#view.dispatch({ effects: fixLayer.effect.of(marks) });
    this.bringIntoView();
    // The button goes with its finding. On a phone, the focus would bring up the keyboard.
    if (matchMedia("(pointer: fine)").matches) this.focus();
  }

  #fileOf({ file }: Site): OpenFile {
    return this.#files.find(({ name }) => name === file) ?? this.#shown;
  }

  readonly #isShown = (site: Site): boolean => this.#fileOf(site) === this.#shown;

  #siteAt({ name, doc }: OpenFile, offset: number): Site {
    const line = doc.lineAt(offset);
    return {
      file: this.#files.length > 1 ? name : undefined,
      line: line.number,
      from: offset - line.from,
    };
  }

  #listFiles(): void {
    listFiles(
      this.#files.map(({ name }) => name),
      (file) => this.#show(this.#fileOf({ file, line: 1, from: 0 })),
    );
  }

  #show(file: OpenFile): void {
    this.#shown.state = this.#view.state;
    this.#shown = file;
    this.#view.setState(file.state ?? this.#newState(file.doc));
    this.#configure();
    this.#showFindings();
    this.choose(this.#chosen.site, this.#chosen.related);
    this.#scrollTo(this.#view.state.selection.main.head);
    markShownFile(file.name);
  }

  #scrollTo(offset: number): void {
    this.#view.requestMeasure({
      key: this,
      read: (view) => view.lineBlockAt(Math.min(offset, view.state.doc.length)),
      write({ top, height }, { scrollDOM }) {
        const below = top - scrollDOM.scrollTop;
        if (below < height || below > scrollDOM.clientHeight - 3 * height) {
          scrollDOM.scrollTop = top - scrollDOM.clientHeight / 2;
        }
      },
    });
  }

  #showFindings(): void {
    const { state } = this.#view;
    const own = this.#outcome ? diagnostics(state.doc, this.#outcome, this.#isShown) : [];
    this.#view.dispatch(setDiagnostics(state, own));
  }

  #languageNow(): Language {
    if (this.#files.length > 1) return /\.pyw?$/i.test(this.#shown.name) ? "python" : "cpp";
    return this.#outcome?.language ?? this.#language;
  }

  #configure(): void {
    this.#language = this.#languageNow();
    if (this.#language === "python") void loadPython().then((isNew) => isNew && this.#configure());
    this.#view.dispatch({
      effects: this.#syntax.reconfigure(syntax(this.#language, this.#reference)),
    });
  }

  #newState(doc: Text): EditorState {
    // The page's own F8 leads from file to file.
    const inOneFile = (run: typeof nextDiagnostic) => (view: EditorView) =>
      this.#files.length === 1 && run(view);
    const extensions = [
      basics,
      keymap.of([
        { key: "F8", run: inOneFile(nextDiagnostic), shift: inOneFile(previousDiagnostic) },
      ]),
      this.#syntax.of([]),
      EditorView.updateListener.of((update) => this.#report(update)),
    ];
    return EditorState.create({ doc, extensions });
  }

  #report(update: ViewUpdate): void {
    const { docChanged, selectionSet, transactions, changes, state, view } = update;
    if (docChanged) {
      this.#shown.doc = state.doc;
      if (this.#followed?.file === this.#shown) {
        this.#followed.offset = changes.mapPos(this.#followed.offset, 1);
      }
      this.events.edited();
      if (transactions.some((it) => it.isUserEvent("input.paste"))) this.#reportPaste(update);
    } else if (
      selectionSet &&
      view.hasFocus &&
      !transactions.some((it) => it.annotation(revealed))
    ) {
      this.events.moved();
    }
  }

  #reportPaste({ changes, state: { doc }, view }: ViewUpdate): void {
    changes.iterChanges((_from, _to, from, _end, inserted) => {
      const text = inserted.toString();
      if (inserted.lines === 1 && doc.lineAt(from).text.trim() !== text.trim()) return;
      const takeBack = () => {
        if (view.state.doc !== doc || !undo(view)) return undefined;
        return () => view.dispatch(view.state.replaceSelection(text));
      };
      this.events.pasted({ text, takeBack });
    });
  }
}
