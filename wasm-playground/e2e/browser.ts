// Opens the built site under a sub-path. Any error on the page, or request elsewhere, fails the test.

import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { after, test } from "node:test";
import { type BrowserContextOptions, chromium, type Page } from "playwright-core";
import { serve } from "../tools/server";

/** Generous, for a busy machine. No test measures time. */
const PATIENCE_MILLISECONDS = 120_000;

function findChromium(): string {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const names = ["chromium", "chromium-browser", "google-chrome"];
  const paths = names.flatMap((name) => folders.map((folder) => join(folder, name)));
  const found = process.env.CHROMIUM ?? paths.find((path) => existsSync(path));
  assert(found, "there is no chromium on PATH: install it, or name it in CHROMIUM");
  return found;
}

export const { server, address } = await serve(0, "/some/sub/path/");
export const browser = await chromium.launch({
  executablePath: findChromium(),
  args: ["--disable-gpu", "--disable-quic"],
});

after(async () => {
  await browser.close();
  server.close();
});

export class Playground {
  readonly requests: string[] = [];

  constructor(readonly page: Page) {}

  async open(fragment = ""): Promise<void> {
    await this.page.goto("about:blank");
    await this.page.goto(address + fragment);
    await this.settled();
  }

  /** Waits until the text in the editor has been checked and drawn. */
  async settled(): Promise<void> {
    await this.page.locator('#workbench[aria-busy="false"]').waitFor();
    await this.page.evaluate(() => new Promise(requestAnimationFrame));
  }

  async paste(text: string): Promise<void> {
    await this.page.locator(".cm-content").focus();
    await this.page.keyboard.press("ControlOrMeta+a");
    await this.page.locator(".cm-content").evaluate((content, text) => {
      const clipboardData = new DataTransfer();
      clipboardData.setData("text/plain", text);
      content.dispatchEvent(new ClipboardEvent("paste", { clipboardData, bubbles: true }));
    }, text);
    await this.settled();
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

  /** Waits until it is so. */
  async shows(selector: string, text: string | RegExp): Promise<void> {
    try {
      await this.page.locator(selector).filter({ hasText: text }).first().waitFor();
    } catch {
      assert.fail(
        `${selector} does not show ${text}, but ${JSON.stringify(await this.texts(selector))}`,
      );
    }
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
): void {
  test(name, async () => {
    const context = await browser.newContext({
      viewport: { width: 1360, height: 860 },
      ...options,
    });
    context.setDefaultTimeout(Number(process.env.PATIENCE ?? PATIENCE_MILLISECONDS));
    const it = new Playground(await context.newPage());
    const faults: string[] = [];
    context.on("request", (request) => it.requests.push(request.url()));
    it.page.on("pageerror", (error) => faults.push(String(error)));
    it.page.on(
      "dialog",
      (dialog) => faults.push(`a dialog opened: ${dialog.message()}`) && dialog.dismiss(),
    );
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

export const SETUP = "aclInit(NULL);\naclrtSetDevice(0);\n";
