import { tagHighlighter, tags } from "@lezer/highlight";

export const highlighter = tagHighlighter([
  { tag: tags.comment, class: "tok-comment" },
  { tag: [tags.keyword, tags.meta], class: "tok-keyword" },
  { tag: tags.string, class: "tok-string" },
  { tag: tags.literal, class: "tok-literal" },
  { tag: [tags.typeName, tags.namespace, tags.className], class: "tok-type" },
  {
    tag: [tags.function(tags.variableName), tags.function(tags.propertyName)],
    class: "tok-function",
  },
]);
