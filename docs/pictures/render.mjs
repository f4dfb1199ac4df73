// Draws a Slack message or modal as a PNG, for the docs.
//
//   npm install --prefix docs/pictures
//   node docs/pictures/render.mjs blocks.json out.png
//
// Needs Chromium on PATH and an emoji font (Debian: chromium, fonts-noto-color-emoji, fonts-lato).
// The file holds a list of blocks, or {"blocks": [...]} with any of "name", "time", and "users" and
// "channels" ({id: name}, so that mentions show as names). It may be a modal or Home instead.
// The renderer is not Slack's: it shows an escaped mention as a live one, so it proves no escaping.
import { existsSync, readFileSync } from "node:fs";
import { delimiter, join } from "node:path";
import { chromium } from "playwright-core";
import { createElement } from "react";
import { renderToStaticMarkup } from "react-dom/server";
import { Message } from "slack-blocks-to-jsx";

const BROWSERS = ["chromium", "chromium-browser", "google-chrome"];
const FLAGS = [
  "--disable-gpu",
  "--disable-quic",
  "--no-first-run",
  "--disable-background-networking",
  "--disable-component-update",
  "--disable-sync",
];
const LOGO = `<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 36 36">
  <rect width="36" height="36" fill="#2b5c8a"/>
  <rect x="6" y="13" width="24" height="10" rx="5" fill="#fff" transform="rotate(-40 18 18)"/>
</svg>`;
const STYLE = `
  body { margin: 0; background: #fff; }
  #picture { width: fit-content; max-width: 660px; padding: 12px 16px; }
  #picture, #picture *:not(code, pre) {
    font-family: Lato, "Noto Color Emoji", sans-serif !important;
  }
  .modal { width: 520px; border: 1px solid #ddd; border-radius: 8px; padding: 8px 24px 20px; }
  .modal h1 { font-size: 22px; font-weight: 900; margin: 12px 0; }
  .modal footer { text-align: right; margin-top: 16px; }
  .modal footer span { border: 1px solid #bbb; border-radius: 4px; padding: 8px 16px; }
  .modal footer span + span { margin-left: 12px; background: #007a5a; color: #fff; }`;
// Slack shows this only for an input that sends an action.
const KEY_HINT = /<p>↵[^<]*<\/p>/g;
// The renderer draws every text input several lines high.
const ONE_LINE = 'style="height: 36px !important; min-height: 0 !important; resize: none"';

function fail(sentence) {
  console.error(sentence);
  process.exit(1);
}

function findBrowser() {
  const folders = (process.env.PATH ?? "").split(delimiter);
  const paths = BROWSERS.flatMap((name) => folders.map((folder) => join(folder, name)));
  return paths.find(existsSync) ?? fail("Install Chromium, and put it on PATH.");
}

function readMessage(path) {
  let content;
  try {
    // Slack draws the markup of verbatim text; this renderer would show it raw.
    // Nor does it draw a menu's chosen option, so that stands in as the placeholder.
    const asSlackShows = (key, value) => {
      const chosen = value?.type === "static_select" && value.initial_option;
      if (chosen) return { ...value, placeholder: chosen.text };
      return key === "verbatim" ? undefined : value;
    };
    content = JSON.parse(readFileSync(path, "utf8"), asSlackShows);
  } catch (error) {
    fail(`Cannot read ${path} as JSON: ${error.message}`);
  }
  const message = Array.isArray(content) ? { blocks: content } : content;
  return message?.blocks?.length ? message : fail(`${path} holds no blocks.`);
}

// The time is fixed, so that the same blocks give the same picture.
function toHtml(content) {
  const { blocks, name = "Chat Capsule", time = "2026-01-05T10:42", users, channels } = content;
  const isView = ["modal", "home"].includes(content.type);
  const named = (names = {}) => Object.entries(names).map(([id, name]) => ({ id, name }));
  const message = createElement(Message, {
    blocks,
    name,
    time: new Date(time),
    theme: "light",
    withoutWrapper: isView,
    logo: `data:image/svg+xml,${encodeURIComponent(LOGO)}`,
    data: { users: named(users), channels: named(channels) },
  });
  const sheet = new URL("node_modules/slack-blocks-to-jsx/dist/style.css", import.meta.url);
  const markup = renderToStaticMarkup(message);
  return `<!doctype html><style>${readFileSync(sheet, "utf8")}${STYLE}</style>
    <div id="picture">${isView ? framed(content, markup) : markup}</div>`;
}

// The renderer draws blocks alone, so a modal's title and buttons are added here.
function framed({ title = { text: "Home" }, close, submit }, markup) {
  const buttons = [close, submit].filter(Boolean).map(({ text }) => `<span>${text}</span>`);
  const body = markup.replaceAll(KEY_HINT, "").replaceAll("<textarea", `<textarea ${ONE_LINE}`);
  return `<div class="modal"><h1>${title.text}</h1>${body}
    <footer>${buttons.join("")}</footer></div>`;
}

const [input, output] = process.argv.slice(2);
if (!output) fail("Usage: node docs/pictures/render.mjs blocks.json out.png");
const html = toHtml(readMessage(input));

const browser = await chromium.launch({
  executablePath: findBrowser(),
  args: FLAGS,
  // Chromium will not start as root with its sandbox on.
  chromiumSandbox: process.getuid?.() !== 0,
});
try {
  const page = await browser.newPage({ deviceScaleFactor: 2, offline: true });
  await page.setContent(html);
  await page.locator("#picture").screenshot({ path: output, type: "png" });
} finally {
  await browser.close();
}
