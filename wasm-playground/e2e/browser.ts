// Opens the built site under a sub-path. Any error on the page, or request elsewhere, fails the test.

import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import {
  type Browser,
  type BrowserContextOptions,
  chromium,
  type Dialog,
  firefox,
  type Page,
} from "playwright-core";
import { serve } from "../tools/server";

/** Generous, for a busy machine. No test measures time. */
const PATIENCE_MILLISECONDS = 120_000;

function findBrowser(variable: string, names: string[]): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env[variable] ?? paths.find((path) => existsSync(path));
  assert(found, `there is no ${names[0]} on PATH: install it, or name it in ${variable}`);
  return found;
}

const LAUNCHERS = {
  Chromium: () =>
    chromium.launch({
      executablePath: findBrowser("CHROMIUM", ["chromium", "chromium-browser", "google-chrome"]),
      args: ["--disable-gpu", "--disable-quic"],
    }),
  // This channel drives a stock Firefox, over WebDriver BiDi.
  Firefox: () =>
    firefox.launch({
      channel: "moz-firefox",
      executablePath: findBrowser("FIREFOX", ["firefox", "firefox-esr"]),
    }),
};
type BrowserName = keyof typeof LAUNCHERS;
const browsers: Partial<Record<BrowserName, Promise<Browser>>> = {};

export const { server, address } = await serve(0, "/some/sub/path/");

after(async () => {
  server.close();
  for (const browser of Object.values(browsers)) await (await browser).close();
});

/** A file of `e2e/inputs`. */
export function input(name: string): string {
  return readFileSync(`e2e/inputs/${name}`, "utf8");
}

export class Playground {
  readonly requests: string[] = [];
  /** Answers the next dialog. Any other fails the test. */
  onDialog: ((dialog: Dialog) => unknown) | undefined;

  constructor(readonly page: Page) {}

  async open(fragment = ""): Promise<void> {
    await this.page.goto("about:blank");
    await this.page.goto(address + fragment);
    await this.settled();
  }

  /** Waits until the text in the editor has been checked and drawn. */
  async settled(): Promise<void> {
    await this.page.locator('#workbench[aria-busy="false"]').waitFor();
    await this.#nextFrame();
  }

  /** The editor scrolls, and the timeline is drawn, in the frame after a change. */
  async #nextFrame(): Promise<void> {
    await this.page.evaluate(() => new Promise(requestAnimationFrame));
  }

  async reload(): Promise<void> {
    await this.page.reload();
    await this.settled();
  }

  /** Pastes over all that the editor holds. */
  async paste(text: string): Promise<void> {
    await this.page.locator(".cm-content").focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.pasteInto(".cm-content", text);
  }

  async pasteInto(selector: string, text: string): Promise<void> {
    await this.page.locator(selector).evaluate((target, text) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      // Firefox empties the data that an event is constructed with.
      const event = new ClipboardEvent("paste", { bubbles: true, cancelable: true });
      target.dispatchEvent(Object.defineProperty(event, "clipboardData", { value: clipboardData }));
    }, text);
    await this.settled();
  }

  /** Types at the end of the text. */
  async append(text: string): Promise<void> {
    await this.page.locator(".cm-content").press("ControlOrMeta+End");
    await this.page.keyboard.type(text);
    await this.settled();
  }

  /** Gives the file picker these contents, by name. */
  pick(files: Record<string, string | Buffer>): Promise<void> {
    const mimeType = "application/octet-stream";
    const file = ([name, content]: [string, string | Buffer]) => ({
      name,
      mimeType,
      buffer: Buffer.from(content),
    });
    return this.page.setInputFiles("#file-picker", Object.entries(files).map(file));
  }

  /** Presses Share, and gives the link's fragment. */
  async share(): Promise<string> {
    await this.page.click("#share");
    await this.shows(".notice", /Link copied|Copy this link/);
    return this.page.evaluate(() => location.hash);
  }

  /** Their titles, the latest first. It leaves the list open. */
  async drafts(): Promise<string[]> {
    await this.page.click("#show-gallery");
    return this.texts('.tile[data-id="draft"] strong');
  }

  async example(id: string): Promise<void> {
    await this.page.click("#show-gallery");
    await this.page.click(`.tile[data-id="${id}"]`);
    await this.settled();
  }

  async click(selector: string): Promise<void> {
    await this.page.click(selector);
    await this.settled();
  }

  /** Waits until it is so, and on the screen. */
  async shows(selector: string, text: string | RegExp): Promise<void> {
    try {
      await this.page.locator(selector).filter({ hasText: text }).first().waitFor();
    } catch {
      assert.fail(
        `${selector} does not show ${text}, but ${JSON.stringify(await this.texts(selector))}`,
      );
    }
    await this.#nextFrame();
  }

  texts(selector: string): Promise<string[]> {
    return this.page.locator(selector).allTextContents();
  }

  rules(): Promise<string[]> {
    return this.texts(".finding .rule");
  }

  /** Of a text that is short enough to be drawn whole. */
  async code(): Promise<string> {
    return (await this.texts(".cm-line")).join("\n");
  }
}

export function scenario(
  name: string,
  steps: (it: Playground) => Promise<void>,
  options: BrowserContextOptions = {},
  browserName: BrowserName = "Chromium",
): void {
  test(browserName === "Chromium" ? name : `${name}, in ${browserName}`, async () => {
    browsers[browserName] ??= LAUNCHERS[browserName]();
    const browser = await browsers[browserName];
    const context = await browser.newContext({
      viewport: { width: 1360, height: 860 },
      ...options,
    });
    context.setDefaultTimeout(Number(process.env.PATIENCE ?? PATIENCE_MILLISECONDS));
    const it = new Playground(await context.newPage());
    const faults: string[] = [];
    context.on("request", (request) => it.requests.push(request.url()));
    it.page.on("pageerror", (error) => faults.push(String(error)));
    it.page.on("dialog", (dialog) => {
      const answer = it.onDialog;
      it.onDialog = undefined;
      if (answer) return answer(dialog);
      faults.push(`a dialog opened: ${dialog.type()} ${dialog.message()}`);
      return dialog.accept();
    });
    it.page.on("console", (message) => {
      // Some tests break a download on purpose.
      const isFault = message.type() === "error" && !message.text().includes("net::ERR_FAILED");
      if (isFault) faults.push(message.text());
    });
    try {
      await it.open();
      await steps(it);
      assert.deepEqual(faults, []);
      assert.deepEqual(
        it.requests.filter((url) => !url.startsWith(address) && !url.startsWith("blob:")),
        [],
      );
    } finally {
      await context.close();
    }
  });
}

/** A scenario that every visitor goes through, and that therefore runs in Firefox too. */
export function mainPath(name: string, steps: (it: Playground) => Promise<void>): void {
  scenario(name, steps);
  scenario(name, steps, {}, "Firefox");
}

export const PHONE = { viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true };

export const SETUP = "aclInit(NULL);\naclrtSetDevice(0);\n";
