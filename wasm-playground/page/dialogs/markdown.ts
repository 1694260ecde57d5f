// The little Markdown that rule pages use: paragraphs, tables, code, and code in a sentence.

import { type Child, html, prose } from "../dom";

function table(block: string): Child {
  const [head = [], , ...body] = block.split("\n").map((row) => row.split("|").slice(1, -1));
  const row = (tag: "th" | "td", cells: string[]) =>
    html(
      "tr",
      {},
      cells.map((cell) => html(tag, {}, prose(cell.trim()))),
    );
  return html(
    "table",
    {},
    row("th", head),
    body.map((cells) => row("td", cells)),
  );
}

function block(text: string): Child {
  if (text.startsWith("|")) return table(text);
  return /^\w+:$/.test(text) ? html("h4", {}, text.slice(0, -1)) : html("p", {}, prose(text));
}

export function markdown(page: string, program: (text: string) => Child): Child {
  return page.split(/^```\w*\n?/m).map((part, index) => {
    if (index % 2 === 1) return program(part);
    const blocks = part.split("\n\n").map((text) => text.trim());
    return blocks.filter(Boolean).map(block);
  });
}
