// A file of its own, so that the grammar stays out of the first load.

export { pythonLanguage } from "@codemirror/lang-python";
