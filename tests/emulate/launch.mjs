// Usage: node launch.mjs EVENTS_URL [BOT_SCOPE...]
// Starts emulate's Slack on a free loopback port, and prints one line of JSON when it is ready.
import { readFileSync } from "node:fs";
// The library call, since the package's command needs Node 22.
import { createEmulator } from "emulate";
// A private file, named so in 0.12.2 alone: nothing public registers a URL for events.
import { slackPlugin } from "./node_modules/emulate/dist/dist-6ZQHD4DN.js";

const [eventsUrl, ...scopes] = process.argv.slice(2);
const seed = JSON.parse(readFileSync(new URL("seed.json", import.meta.url), "utf8"));
const bot = seed.slack.tokens.find((token) => token.type === "bot");
if (scopes.length) bot.scopes = scopes;

let webhooks;
const register = slackPlugin.register;
slackPlugin.register = (...parts) => {
  webhooks = parts[2];
  return register(...parts);
};

const emulator = await createEmulator({ service: "slack", hostname: "127.0.0.1", port: 0, seed });
const apiUrl = `http://127.0.0.1:${new URL(emulator.url).port}/api/`;

async function asAdmin(method, args = {}) {
  const response = await fetch(apiUrl + method, {
    method: "POST",
    headers: { Authorization: "Bearer xoxp-admin" },
    body: new URLSearchParams(args),
  });
  const answer = await response.json();
  if (!answer.ok) throw new Error(`${method}: ${answer.error}`);
  return answer;
}

const idsByName = (rows) => Object.fromEntries(rows.map(({ name, id }) => [name, id]));
const types = "public_channel,private_channel";
const users = idsByName((await asAdmin("users.list")).members);
const channels = idsByName((await asAdmin("conversations.list", { types })).channels);

// The seed puts every person in every channel, and the bot in none.
for (const { name } of seed.slack.channels) {
  await asAdmin("conversations.invite", { channel: channels[name], users: bot.user_id });
}
await asAdmin("conversations.kick", { channel: channels.supervisors, user: users.customer });

// Last, so that setting up sends no events.
webhooks.register({ url: eventsUrl, events: ["*"], active: true, owner: "slack" });
console.log(JSON.stringify({ api_url: apiUrl, users, channels }));

// Leaves no server behind if the test run is killed.
process.stdin.on("end", () => process.exit()).resume();
