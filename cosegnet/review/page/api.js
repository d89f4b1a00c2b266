/** @file Calls to the server. Addresses are relative, since the path begins with the token. */

export class ServerError extends Error {
  /** @param {string} message @param {number} status 0 where nothing answered. */
  constructor(message, status) {
    super(message);
    this.status = status;
  }
}

const SILENT =
  "The server does not answer. If “cosegnet review” has stopped, start it and open its new address.";

/** @param {string} path @param {RequestInit} [options] */
async function call(path, options) {
  const response = await fetch(`api/${path}`, options).catch(() => {
    throw new ServerError(SILENT, 0);
  });
  if (!response.ok) throw new ServerError(await reasonOf(response), response.status);
  return response;
}

/** @param {Response} response */
async function reasonOf(response) {
  const isJson = response.headers.get("content-type")?.includes("json");
  const reason = isJson ? (await response.json()).detail : await response.text();
  return typeof reason === "string" && reason ? reason : `The server answered ${response.status}.`;
}

/** @param {string} path */
export async function get(path) {
  return (await call(path)).json();
}

/** @param {string} path @param {object} [body] */
export async function post(path, body = {}) {
  const headers = { "Content-Type": "application/json" };
  const response = await call(path, { method: "POST", headers, body: JSON.stringify(body) });
  return response.status === 204 ? null : response.json();
}

/** @param {string} path */
export async function getPicture(path) {
  return createImageBitmap(await (await call(path)).blob());
}

/** @param {unknown} error */
export function messageOf(error) {
  return error instanceof Error ? error.message : String(error);
}
