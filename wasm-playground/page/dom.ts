// Builds elements. Strings always become text nodes: nothing on this page parses HTML.

export type Child = Node | string | false | null | undefined | Child[];
type Attributes = Record<string, string | number | boolean | undefined>;

function nodes(children: Child[]): (Node | string)[] {
  return children.flatMap((child) => (Array.isArray(child) ? nodes(child) : child || []));
}

export function fill(element: Element, ...children: Child[]): void {
  const fragment = document.createDocumentFragment();
  for (const node of nodes(children)) fragment.append(node);
  element.replaceChildren(fragment);
}

function equip<E extends Element>(element: E, attributes: Attributes, children: Child[]): E {
  for (const [name, value] of Object.entries(attributes)) {
    if (value === undefined || value === false) continue;
    element.setAttribute(name, value === true ? "" : String(value));
  }
  if (children.length > 0) fill(element, children);
  return element;
}

export function html<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  attributes: Attributes = {},
  ...children: Child[]
): HTMLElementTagNameMap[Tag] {
  return equip(document.createElement(tag), attributes, children);
}

export function svg(tag: string, attributes: Attributes = {}, ...children: Child[]): SVGElement {
  return equip(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

export function button(attributes: Attributes, act: () => void, ...children: Child[]) {
  const element = html("button", { type: "button", ...attributes }, children);
  element.addEventListener("click", act);
  return element;
}

export function byId<E extends Element>(id: string, kind: new () => E): E {
  const element = document.getElementById(id);
  if (!(element instanceof kind)) throw new Error(`the page has no #${id}`);
  return element;
}

export function onClick(id: string, act: () => void): void {
  byId(id, HTMLButtonElement).addEventListener("click", act);
}

/** The checker's words, with what stands in backticks set as code. */
export function prose(text: string): Child[] {
  const parts = text.split(/`([^`]+)`/);
  return parts.map((part, index) => (index % 2 === 1 ? html("code", {}, part) : part));
}

/** The same, begun with a capital unless it begins with a name. */
export function sentence(text: string): Child[] {
  return prose(
    text.replace(/^[a-z]+(?=[ ,:])/, (word) => word.charAt(0).toUpperCase() + word.slice(1)),
  );
}

export function number(count: number): string {
  return count.toLocaleString("en");
}

export function counted(count: number, noun: string): string {
  return `${number(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** The first few, and how many more there are. */
export function listed(items: string[], separator = ", "): string {
  const MOST = 5;
  const more = items.length > MOST ? ` and ${number(items.length - MOST)} more` : "";
  return items.slice(0, MOST).join(separator) + more;
}
