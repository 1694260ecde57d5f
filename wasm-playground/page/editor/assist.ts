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
import type { Language, Reference, Signature } from "../protocol";

/** How far before the cursor a call may begin. */
const LONGEST_CALL = 600;

/** The second call of every operator has this shape. */
const OPERATOR: Omit<Signature, "name"> = {
  python: null,
  returns: "aclnnStatus",
  parameters: [
    { type: "void *", name: "workspace" },
    { type: "uint64_t", name: "workspaceSize" },
    { type: "aclOpExecutor *", name: "executor" },
    { type: "aclrtStream", name: "stream" },
  ],
  isChecked: true,
};

function declare(type: string, name: string): string {
  return type === "..." ? type : `${type}${type.endsWith("*") ? "" : " "}${name}`;
}

function prototype({ name, returns, parameters }: Signature, active = -1): Child[] {
  const list = parameters.map(({ type, name }, index) => [
    index > 0 && ", ",
    html(index === active ? "strong" : "span", {}, declare(type, name)),
  ]);
  return [declare(returns, ""), html("b", {}, name), "(", list, ")"];
}

function spelling(signature: Signature, language: Language): string | null {
  return language === "python" ? signature.python : signature.name;
}

function completions({ functions, constants }: Reference, language: Language): Completion[] {
  const calls = functions.flatMap((signature) => {
    const label = spelling(signature, language);
    const info = () => html("div", { class: "prototype" }, prototype(signature));
    return label ? { label, type: "function", info, boost: signature.isChecked ? 1 : 0 } : [];
  });
  // pyACL has no names for the constants: programs define their own.
  const named = language === "python" ? [] : constants;
  return [...calls, ...named.map(([label, value]) => ({ label, type: "constant", detail: value }))];
}

function complete(options: Completion[], language: Language) {
  const word = language === "python" ? /[\w.]+/ : /\w+/;
  return (
    context: CompletionContext,
  ): CompletionResult | Promise<CompletionResult | null> | null => {
    const typed = context.matchBefore(word);
    const node = syntaxTree(context.state).resolveInner(context.pos, -1);
    if (/Comment|String/.test(node.name)) return null;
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

function signatureBar(signatures: Map<string | null, Signature>, language: Language) {
  const find = (name: string) =>
    /^aclnn(?!Init$|Finalize$|.*GetWorkspaceSize$)[A-Z]\w+$/.test(name)
      ? { ...OPERATOR, name }
      : signatures.get(name);
  const describe = (state: EditorState): Child => {
    const candidates = [...openCalls(state), { name: nameAtCursor(state), argument: -1 }];
    const call = candidates.findLast(({ name }) => find(name));
    const signature = call && find(call.name);
    if (!signature) {
      return html("i", {}, "Type “acl” for completions and signatures.");
    }
    // pyACL returns its outputs and drops some sizes, so its arguments are not those of C.
    const declaration =
      language === "python"
        ? [html("b", {}, call.name), html("i", {}, " wraps "), prototype(signature)]
        : prototype(signature, call.argument);
    return [declaration, !signature.isChecked && html("i", {}, " is not modelled")];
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
  const signatures = new Map(reference?.functions.map((it) => [spelling(it, language), it]));
  const options = reference ? completions(reference, language) : [];
  return [
    autocompletion({ override: [complete(options, language)], icons: false }),
    showPanel.of(signatureBar(signatures, language)),
  ];
}
