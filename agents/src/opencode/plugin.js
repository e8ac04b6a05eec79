// `memward setup` wrote this file, and `memward uninstall` removes it. It passes OpenCode's events to `memward hook`.
import { exec } from "node:child_process";

const COMMAND = "memward hook opencode";
const TIMEOUT_MILLISECONDS = 10000;

/** @typedef {{ context?: string, status?: string }} Answer */

/**
 * A hook that fails gives nothing, and never stops OpenCode.
 * @param {object} payload
 * @returns {Promise<Answer>}
 */
async function runHook(payload) {
  /** @type {string} */
  const printed = await new Promise((resolve) => {
    const hook = exec(COMMAND, { timeout: TIMEOUT_MILLISECONDS }, (_error, stdout) => resolve(stdout));
    hook.stdin?.on("error", () => {}).end(JSON.stringify(payload));
  });
  return JSON.parse(printed || "{}");
}

/** @type {import("@opencode-ai/plugin").Plugin} */
export const Memward = async ({ client }) => {
  /** @type {Map<string, string | undefined>} What each session was given at its start. OpenCode does not keep it. */
  const startContexts = new Map();
  /** @type {Set<string>} The messages that are summaries of a compaction. */
  const summaries = new Set();
  /** @type {Promise<Answer>} OpenCode does not wait for event handlers, so this keeps them in order. */
  let queue = Promise.resolve({});
  /** @type {string[]} The MCP servers. A tool's name does not show where the name of its server ends. */
  let servers = [];

  /** @type {(id: string) => Promise<object | undefined>} */
  const rootOf = async (id) => {
    const { data } = await client.session.get({ path: { id } });
    return data?.parentID ? rootOf(data.parentID) : data;
  };
  /** @type {(event: string, sessionID: string, fields?: object) => Promise<Answer>} */
  const send = (event, sessionID, fields) => {
    const run = async () => runHook({ event, sessionID, root: await rootOf(sessionID), servers, ...fields });
    queue = queue.then(run).catch(() => ({}));
    return queue;
  };
  /** @type {(answer: Answer) => string | undefined} */
  const show = ({ context, status }) => {
    if (status) client.tui.showToast({ body: { message: status, variant: "info" } }).catch(() => {});
    return context;
  };

  return {
    config: async ({ mcp }) => void (servers = Object.keys(mcp ?? {})),
    // A command's template is sent as if the user had typed it.
    "command.execute.before": async ({ command, arguments: given }, { parts }) => {
      for (const part of parts) if (part.type === "text") part.metadata = { memwardTyped: `/${command} ${given}` };
    },
    "chat.message": async ({ sessionID }, { message, parts }) => {
      if (!startContexts.has(sessionID)) startContexts.set(sessionID, show(await send("start", sessionID)));
      const text = show(await send("prompt", sessionID, { id: message.id, parts }));
      const id = `${parts.at(-1)?.id}memward`;
      if (text) parts.push({ id, sessionID, messageID: message.id, type: "text", synthetic: true, text });
    },
    "experimental.chat.system.transform": async ({ sessionID }, { system }) => {
      const context = startContexts.get(sessionID ?? "");
      if (context) system.push(context);
    },
    "tool.execute.after": async ({ sessionID, tool, args }, result) => {
      const context = show(await send("tool", sessionID, { part: { tool, state: { ...result, input: args } } }));
      if (context && typeof result.output === "string") result.output += `\n${context}`;
    },
    "experimental.text.complete": async ({ sessionID, messageID, partID }, { text }) => {
      await send(summaries.has(messageID) ? "summary" : "text", sessionID, { id: partID, text });
    },
    event: async ({ event: { type, properties } }) => {
      if (type === "message.updated" && properties.info.summary === true) summaries.add(properties.info.id);
      if (type === "session.idle") await send("idle", properties.sessionID);
      // A tool that throws reaches no other hook.
      if (type === "message.part.updated" && properties.part.type === "tool") {
        const { part } = properties;
        if (part.state.status === "error") await send("tool", part.sessionID, { id: part.id, part });
      }
    },
    dispose: async () => void (await queue),
  };
};
