import assert from "node:assert/strict";
import { deflateRawSync } from "node:zlib";
import { address, mainPath, SETUP, scenario } from "./browser";

/** Links that people may have kept. Never change these. */
const VERSION_1 = [
  {
    fragment:
      "#v1=q1YqSa0oUbJSSkzO8czLLNHwC_Xx0bSOydPXV3ixbt_TJe0KH-bPaIjJS0zOKSoJTi1xSS3LTE7VsASpUdJRyknMSy9NTE8FmVBakq-ko5SckVmgZKWkVAsA",
    text: "aclInit(NULL);\n// 设备 😀\naclrtSetDevice(9);\n",
    language: "auto",
    chip: "",
    rule: "device-id-range",
  },
  {
    fragment:
      "#v1=FchRCkBAEAbgq-h_oiTytm9u4ABK05qWWrPbGrLJ3eV7_B4o3wqDbY8haUHWT0LWN0mbhQ9NIc98sWjZVpOghidxJzmGQcy6hv_sukUYDIdlWfquHXu8Hw",
    text: "import acl\nacl.rt.destroy_event(0)\n",
    language: "python",
    chip: "Ascend310P3",
    rule: "null-argument",
  },
];

function link(json: string | Buffer): string {
  return `#v1=${deflateRawSync(json).toString("base64url")}`;
}

function linkTo(text: string, chip = ""): string {
  return link(JSON.stringify({ text, language: "auto", chip }));
}

scenario("links of version 1 still open", async (it) => {
  for (const { fragment, text, language, chip, rule } of VERSION_1) {
    await it.open(fragment);
    await it.shows(".finding .rule", rule);
    assert.equal(await it.code(), text);
    assert.deepEqual(
      [await it.page.inputValue("#language"), await it.page.inputValue("#chip")],
      [language, chip],
    );
  }
});

scenario(
  "a share link carries the text and the settings",
  async (it) => {
    const text = `${SETUP}// 共享 😀\naclrtDestroyEvent(NULL);`;
    await it.paste(text);
    await it.page.selectOption("#chip", "Ascend310P3");
    await it.click("#share");
    await it.shows(".notice", "Link copied");
    const copied = await it.page.evaluate(() => navigator.clipboard.readText());
    assert(copied.startsWith(`${address}#v2=`));

    await it.paste("aclInit(NULL);");
    assert.equal(it.page.url(), address);
    await it.page.selectOption("#chip", "");
    await it.open(copied.slice(address.length));
    await it.shows(".finding .rule", "null-argument");
    assert.equal(await it.code(), text);
    assert.equal(await it.page.inputValue("#chip"), "Ascend310P3");

    await it.click(".notice .link");
    assert.equal(await it.code(), "aclInit(NULL);");
  },
  { permissions: ["clipboard-read", "clipboard-write"] },
);

scenario("a broken link gives a message and keeps the draft", async (it) => {
  const draft = `${SETUP}// mine`;
  await it.paste(draft);
  const broken: [string, string][] = [
    [linkTo(SETUP).slice(0, -9), "damaged or was cut short"],
    ["#v1=%%%", "damaged"],
    ["#v1=", "damaged"],
    [link("null"), "damaged"],
    [link('{"text":1,"language":"auto","chip":""}'), "damaged"],
    [link('{"text":"","language":"__proto__","chip":""}'), "damaged"],
    [link(Buffer.alloc(40_000_000, " ")), "larger than 16 MiB"],
    ["#v2=abc", "damaged"],
    [link('{"files":[],"language":"auto","chip":""}'), "damaged"],
    ["#v9=abc", "version 9"],
    ["#elsewhere", "not a share link"],
  ];
  for (const [fragment, reason] of broken) {
    await it.open(fragment);
    await it.shows(".notice.problem", reason);
    assert.equal(await it.code(), draft);
  }
  await it.page.evaluate(() => location.assign("#v3="));
  await it.shows(".notice.problem", "version 3");
  assert.equal(await it.code(), draft);
});

mainPath("a link with a changed letter is refused", async (it) => {
  const text = `${SETUP}aclrtDestroyEvent(NULL);`;
  await it.paste(text);
  const fragment = await it.share();
  await it.click("#new");
  // The first letters are gzip's header, and the last has spare bits.
  for (let at = 18; at < fragment.length - 1; at += 7) {
    const changed =
      fragment.slice(0, at) + (fragment[at] === "A" ? "g" : "A") + fragment.slice(at + 1);
    await it.page.evaluate((hash) => location.assign(hash), changed);
    await it.shows(".notice.problem", "damaged");
    await it.page.click(".notice.problem .icon");
  }
  await it.open(fragment);
  await it.shows(".finding .rule", "null-argument");
  assert.equal(await it.code(), text);
});

scenario("hostile text is only ever shown as text", async (it) => {
  const markup = "<img src=x onerror=alert(1)></script><b id=owned>`<i id=owned>`";
  const assertInert = async () =>
    assert.equal(await it.page.locator("#owned, img[src=x]").count(), 0);

  await it.open(linkTo(`${SETUP}aclrtDestroyEvent(NULL); // ${markup}\n${markup}`));
  await it.shows(".problem .source", markup);
  await it.page.hover(".cm-lintRange-error >> nth=0");
  await it.shows(".cm-tooltip-lint", "NULL");
  await assertInert();

  await it.paste(
    `import acl\nacl.rt.destroy_event(0)  # ${markup}\nacl.mdl.load_from_file("${markup}")`,
  );
  await it.shows(".finding .source", markup);
  await it.click("#step-last");
  await assertInert();

  await it.paste(`// ${markup}`);
  await it.open(linkTo(SETUP, markup));
  await it.shows("#finding-list", "nknown chip");
  await it.click("#show-gallery");
  await it.shows(".tile", markup);
  await it.page.keyboard.press("Escape");

  await it.click("#log-tab");
  await it.page.fill("#log-text", `${markup} aclrtMemcpy failed, error code is 107002`);
  await it.shows(".failure .quote", "onerror");
  await it.pick({ "<b id=owned>.om": markup });
  await it.shows(".notice", "<b id=owned>.om");
  await it.pick({
    "<b id=owned>.c": "void f() { aclrtDestroyEvent(NULL); }",
    "<i id=owned>.h": markup,
  });
  await it.shows(".finding .file", "<b id=owned>.c");
  await assertInert();
});

scenario("text that is built to exhaust the checker leaves the page working", async (it) => {
  const deep = 20_000;
  const texts = [
    `#include "acl/acl.h"\nint main() { aclrtSetDevice(${"(".repeat(deep)}0${")".repeat(deep)}); }`,
    `#include "acl/acl.h"\nvoid f() { aclrtSynchronizeDevice(); f(); }\nint main() { f(); }`,
    `import acl\ndef f(x):\n    acl.rt.synchronize_device()\n    return [f(x) for _ in range(9)]\nf(1)\n`,
    `import acl\nacl.rt.set_device(${"[".repeat(deep)}`,
    `\0\u202e\ud800${"x".repeat(100_000)}`,
  ];
  for (const text of texts) {
    await it.paste(text);
    assert.doesNotMatch((await it.texts("#findings")).join(), /checker failed/, text.slice(0, 80));
  }
  await it.example("two-streams");
  assert.deepEqual(await it.rules(), ["race-streams"]);
});

scenario("a link's chip does not outlast its program, and a picked one does", async (it) => {
  const capture = `${SETUP}aclrtCreateStream(&s);\naclmdlRICaptureBegin(s, 0);\naclmdlRICaptureEnd(s, &g);\n`;
  await it.open(linkTo(SETUP, "Ascend910B1"));
  await it.shows("#title", "Shared program");
  await it.pick({ "board.acl": `//@ soc Ascend310B1\n${capture}` });
  await it.shows(".finding .rule", "capture-unsupported");
  await it.page.selectOption("#chip", "Ascend910B2");
  await it.shows(".notes", "Ascend910B2, and not for //@ soc Ascend310B1");

  await it.example("capture-pair");
  await it.page.selectOption("#chip", "Ascend310B1");
  await it.click("#fixed");
  assert.equal(await it.page.inputValue("#chip"), "Ascend310B1");
  await it.pick({ "plain.acl": capture });
  await it.shows("#title", "plain.acl");
  assert.equal(await it.page.inputValue("#chip"), "Ascend310B1");
});
