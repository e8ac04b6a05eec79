// Calls to the viewer's own server.

const TOKEN = "memward-token";

export class Failure extends Error {
  /**
   * @param {number} status 0 if nothing answered.
   * @param {string} message
   */
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** @param {unknown} error */
export function reason(error) {
  const message = error instanceof Error ? error.message : String(error);
  return message.charAt(0).toUpperCase() + message.slice(1);
}

export function hasToken() {
  return sessionStorage.getItem(TOKEN) !== null;
}

export function dropToken() {
  sessionStorage.removeItem(TOKEN);
}

/**
 * Spends a link's code. Returns whether it was good.
 * @param {string} code
 */
export async function redeem(code) {
  const { token } = await answerOf(fetch("/session", { method: "POST", body: code }));
  if (token) sessionStorage.setItem(TOKEN, token);
  return Boolean(token);
}

/**
 * @param {string} method
 * @param {string} route
 * @param {Record<string, string | number | boolean | undefined>} query Empty values are left out.
 * @param {unknown} [body]
 * @returns {Promise<any>}
 */
export function call(method, route, query = {}, body = undefined) {
  const given = Object.entries(query).filter(([, value]) => value !== undefined && value !== "");
  const search = new URLSearchParams(given.map(([name, value]) => [name, String(value)]));
  const headers = { Authorization: `Bearer ${sessionStorage.getItem(TOKEN)}` };
  return answerOf(fetch(`/api/${route}?${search}`, { method, headers, body: JSON.stringify(body) }));
}

/** @param {Promise<Response>} sent */
async function answerOf(sent) {
  const response = await sent.catch(() => null);
  const body = await response?.json().catch(() => undefined);
  if (!response || body === undefined) throw new Failure(0, "the viewer does not answer");
  if (!response.ok) throw new Failure(response.status, body.detail);
  return body;
}
