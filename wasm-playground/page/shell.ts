// The frame around the panels: notices, tabs, dialogs and the theme.

import { button, byId, type Child, fill, html, onClick } from "./dom";

const THEME_KEY = "aclguard.theme";
const NOTICE_MILLISECONDS = 5000;

type NoticeKind = "done" | "problem" | "offer";

export function clearNotices(): void {
  fill(byId("notices", HTMLElement));
}

/** Good news goes by itself. */
export function addNotice(kind: NoticeKind, ...message: Child[]): void {
  const remove = () => notice.remove();
  const close = button({ class: "icon", "aria-label": "Dismiss" }, remove, "×");
  const notice: HTMLElement = html(
    "div",
    { class: `notice ${kind}` },
    html("p", {}, message),
    close,
  );
  byId("notices", HTMLElement).append(notice);
  if (kind === "done") setTimeout(remove, NOTICE_MILLISECONDS);
}

/** Takes the place of all earlier notices. */
export function notify(kind: NoticeKind, ...message: Child[]): void {
  clearNotices();
  addNotice(kind, message);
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
