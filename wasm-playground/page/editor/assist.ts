// Completion and signatures, from the workspace's table of the vendor's functions.

import {
  autocompletion,
  type Completion,
  type CompletionContext,
  type CompletionResult,
  completeAnyWord,
} from "@codemirror/autocomplete";
import { syntaxTree } from "@codemirror/language";
import type { EditorState, Extension } from "@codemirror/state";
import { type EditorView, type Panel, showPanel } from "@codemirror/view";
import { type Child, fill, html } from "../dom";
import type { Language, Reference } from "../protocol";

/** How far before the cursor a call may begin. */
const LONGEST_CALL = 600;

/** A function as the editor shows it, in either language. */
interface Declaration {
  name: string;
  before: string;
  parameters: string[];
  after: string;
  isChecked: boolean;
}

function declare(type: string, name: string): string {
  return type === "..." ? type : `${type}${type.endsWith("*") ? "" : " "}${name}`;
}

function declarations({ functions }: Reference, language: Language): Declaration[] {
  if (language !== "python") {
    return functions.map(({ name, returns, parameters, isChecked }) => ({
      name,
      before: declare(returns, ""),
      parameters: parameters.map(({ type, name }) => declare(type, name)),
      after: "",
      isChecked,
    }));
  }
  const unchecked = new Set(functions.filter((it) => !it.isChecked).map((it) => it.python));
  return PYACL.map(({ name, parameters, returns }) => ({
    name,
    before: "",
    parameters,
    after: ` -> ${returns}`,
    isChecked: !unchecked.has(name),
  }));
}

function prototype({ name, before, parameters, after }: Declaration, active = -1): Child[] {
  const list = parameters.map((parameter, index) => [
    index > 0 && ", ",
    html(index === active ? "strong" : "span", {}, parameter),
  ]);
  return [before, html("b", {}, name), "(", list, ")", after];
}

function completions(reference: Reference, all: Declaration[], language: Language): Completion[] {
  const calls = all.map((it) => ({
    label: it.name,
    type: "function",
    info: () => html("div", { class: "prototype" }, prototype(it)),
    // The operators outnumber all else, and would fill the list.
    boost: it.isChecked && !it.name.startsWith("aclnn") ? 1 : 0,
  }));
  // pyACL has no names for types and constants: programs define their own.
  if (language === "python") return calls;
  return [
    ...calls,
    ...reference.types.map((label) => ({ label, type: "type", detail: "type", boost: 1 })),
    ...reference.constants.map(([label, value]) => ({ label, type: "constant", detail: value })),
  ];
}

function complete(options: Completion[], language: Language) {
  const word = language === "python" ? /[\w.]+/ : /\w+/;
  return (
    context: CompletionContext,
  ): CompletionResult | Promise<CompletionResult | null> | null => {
    const typed = context.matchBefore(word);
    const node = syntaxTree(context.state).resolveInner(context.pos, -1);
    if (/Comment|String/.test(node.name) || context.matchBefore(/^\s*(import|from) .*/))
      return null;
    if (typed && /^acl/i.test(typed.text)) {
      return { from: typed.from, options, validFor: new RegExp(`^${word.source}$`) };
    }
    if (!context.explicit) return null;
    return typed ? completeAnyWord(context) : { from: context.pos, options };
  };
}

/** The calls whose brackets are open at the cursor, innermost last, each with its argument's number. */
function openCalls(state: EditorState): { name: string; argument: number }[] {
  const end = state.selection.main.head;
  const text = state.sliceDoc(state.doc.lineAt(Math.max(0, end - LONGEST_CALL)).from, end);
  const tokens = /"(?:\\.|[^"\\\n])*"?|\/\/.*|#.*|[\w.]+\s*\(?|[()[\]{},;]/g;
  const open: { name: string; argument: number }[] = [];
  for (const [token] of text.slice(-2 * LONGEST_CALL).matchAll(tokens)) {
    const innermost = open.at(-1);
    if (/^["/#]/.test(token)) continue;
    if (/[([{]$/.test(token)) open.push({ name: token.slice(0, -1).trim(), argument: 0 });
    else if (/^[)\]}]$/.test(token)) open.pop();
    else if (token === ";") open.length = 0;
    else if (token === "," && innermost) innermost.argument += 1;
  }
  return open;
}

function nameAtCursor(state: EditorState): string {
  const { head } = state.selection.main;
  const before = /[\w.]*$/.exec(state.sliceDoc(Math.max(0, head - 80), head));
  return `${before?.[0]}${/^[\w.]*/.exec(state.sliceDoc(head, head + 80))?.[0]}`;
}

function signatureBar(all: Declaration[]) {
  const byName = new Map(all.map((it) => [it.name, it]));
  // The second call of a user's own operator has the shape of any other's.
  const launch = byName.get("aclnnAdd");
  const isLaunch = (name: string) => /^aclnn(?!.*GetWorkspaceSize$)[A-Z]\w+$/.test(name);
  const find = (name: string) =>
    byName.get(name) ?? (launch && isLaunch(name) ? { ...launch, name } : undefined);
  const describe = (state: EditorState): Child => {
    const candidates = [...openCalls(state), { name: nameAtCursor(state), argument: -1 }];
    const call = candidates.findLast(({ name }) => find(name));
    const found = call && find(call.name);
    if (!found) return html("i", {}, "Type “acl” for completions and signatures.");
    return [prototype(found, call.argument), !found.isChecked && html("i", {}, " is not modelled")];
  };
  return (view: EditorView): Panel => {
    const dom = html("div", { class: "signature prototype" }, describe(view.state));
    return {
      dom,
      update({ docChanged, selectionSet, state }) {
        if (!docChanged && !selectionSet) return;
        fill(dom, describe(state));
        const active = dom.querySelector("strong");
        dom.scrollLeft = active ? active.offsetLeft + active.offsetWidth + 24 - dom.clientWidth : 0;
      },
    };
  };
}

export function assistance(reference: Reference | undefined, language: Language): Extension {
  const all = reference ? declarations(reference, language) : [];
  const options = reference ? completions(reference, all, language) : [];
  return [
    // With nothing selected, Enter is a new line until the user picks a completion.
    autocompletion({ override: [complete(options, language)], icons: false, selectOnOpen: false }),
    showPanel.of(signatureBar(all)),
  ];
}
