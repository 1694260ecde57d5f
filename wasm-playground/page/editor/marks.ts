// What is drawn over the text: findings, the chosen call, its related lines, and an example's fix.

import type { Diagnostic } from "@codemirror/lint";
import { type Range, StateEffect, StateField, type Text } from "@codemirror/state";
import { Decoration, type DecorationSet, EditorView } from "@codemirror/view";
import { html, sentence } from "../dom";
import type { Outcome, Spot } from "../protocol";

/** Decorations that are replaced as a whole, and follow the text meanwhile. */
function layer() {
  const effect = StateEffect.define<Range<Decoration>[]>();
  const field = StateField.define<DecorationSet>({
    create: () => Decoration.none,
    update(decorations, { effects, changes }) {
      const replacement = effects.findLast((it) => it.is(effect));
      return replacement ? Decoration.set(replacement.value, true) : decorations.map(changes);
    },
    provide: (field) => EditorView.decorations.from(field),
  });
  return { effect, field };
}

export const chosenLayer = layer();
export const fixLayer = layer();

export function lineAt(text: Text, line: number) {
  return text.line(Math.min(Math.max(line, 1), text.lines));
}

/** An empty spot stands for its whole line. */
export function rangeOf(text: Text, spot: Spot): { from: number; to: number } {
  const line = lineAt(text, spot.line);
  const [from, to] =
    spot.from < spot.to ? [spot.from, spot.to] : [Math.max(0, line.text.search(/\S/)), line.length];
  return { from: Math.min(line.from + from, line.to), to: Math.min(line.from + to, line.to) };
}

export function lineMark(text: Text, line: number, name: string): Range<Decoration> {
  return Decoration.line({ class: name }).range(lineAt(text, line).from);
}

export function relatedMarks(text: Text, spots: Spot[]): Range<Decoration>[] {
  const ranges = spots.map((spot) => rangeOf(text, spot)).filter(({ from, to }) => from < to);
  return ranges.map(({ from, to }) => Decoration.mark({ class: "cm-related" }).range(from, to));
}

export function diagnostics(
  text: Text,
  { findings, problems }: Outcome,
  isInText: (spot: Spot) => boolean,
): Diagnostic[] {
  const located = problems.flatMap(({ spot, ...rest }) =>
    spot ? { ...rest, spot, severity: "error" as const } : [],
  );
  const own = [...findings, ...located].filter(({ spot }) => isInText(spot));
  return own.map(({ spot, severity, message, help }) => ({
    ...rangeOf(text, spot),
    severity,
    message,
    renderMessage: () =>
      html(
        "div",
        {},
        html("p", {}, sentence(message)),
        help && html("p", { class: "dim" }, sentence(help)),
      ),
  }));
}
