// The frame around the panels: notices, tabs, dialogs and the theme.

import { button, byId, type Child, fill, html, onClick } from "./dom";

const THEME_KEY = "aclguard.theme";
const NOTICE_MILLISECONDS = 5000;

let noticeTimer: ReturnType<typeof setTimeout> | undefined;

export function clearNotice(): void {
  clearTimeout(noticeTimer);
  fill(byId("notices", HTMLElement));
}

/** Good news goes by itself. */
export function notify(kind: "done" | "problem" | "offer", ...message: Child[]): void {
  clearNotice();
  const close = button({ class: "icon", "aria-label": "Dismiss" }, clearNotice, "×");
  const notice = html("div", { class: `notice ${kind}` }, html("p", {}, message), close);
  fill(byId("notices", HTMLElement), notice);
  if (kind === "done") noticeTimer = setTimeout(clearNotice, NOTICE_MILLISECONDS);
}

const TABS = ["findings", "state", "log"] as const;
export type Tab = (typeof TABS)[number];

export function setUpTabs(shown: (tab: Tab) => void): (tab: Tab) => void {
  const show = (chosen: Tab) => {
    for (const name of TABS) {
      const tab = byId(`${name}-tab`, HTMLButtonElement);
      tab.ariaSelected = String(name === chosen);
      tab.tabIndex = name === chosen ? 0 : -1;
      byId(name, HTMLElement).hidden = name !== chosen;
    }
    shown(chosen);
  };
  TABS.forEach((name, index) => {
    onClick(`${name}-tab`, () => show(name));
    byId(`${name}-tab`, HTMLButtonElement).addEventListener("keydown", ({ key }) => {
      const step = { ArrowLeft: -1, ArrowRight: 1 }[key];
      const next = step && TABS.at((index + step) % TABS.length);
      if (!next) return;
      show(next);
      byId(`${next}-tab`, HTMLButtonElement).focus();
    });
  });
  return show;
}

export function setUpDialogs(): void {
  for (const dialog of document.querySelectorAll("dialog")) {
    // The dialog's children cover it, so a press that reaches it was on the backdrop.
    dialog.addEventListener("mousedown", ({ target }) => target === dialog && dialog.close());
    dialog.querySelector(".close")?.addEventListener("click", () => dialog.close());
  }
}

/** The system's theme, until the user picks the other. */
export function setUpTheme(): void {
  const root = document.documentElement;
  const system = () => (matchMedia("(prefers-color-scheme: dark)").matches ? "dark" : "light");
  const withStorage = (use: () => void) => {
    try {
      use();
    } catch {
      // The choice then lasts for this visit.
    }
  };
  withStorage(() => {
    root.dataset.theme = localStorage.getItem(THEME_KEY) ?? "";
  });
  onClick("theme", () => {
    const other = (root.dataset.theme || system()) === "dark" ? "light" : "dark";
    const theme = other === system() ? "" : other;
    root.dataset.theme = theme;
    withStorage(() => localStorage.setItem(THEME_KEY, theme));
  });
}
