// Calls to the service that served this page.

import { REPORT } from "./report.js";

const TIMEOUT_MS = { GET: 15_000, other: 60_000 };

// Not the page's own URL: `fetch` refuses one that holds a user name and password.
export const ROOT = REPORT ? null : new URL(".", location.origin + location.pathname);

export const LOCKED =
  "The token was refused. Reload, and give the service's token as the password.";

/** A status of 0 means that no answer came. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

/** `query` maps a name to a value or an array of values. Undefined ones are left out. */
export function get(path, query = {}) {
  const pairs = Object.entries(query).flatMap(([name, values]) =>
    [values ?? []].flat().map((value) => [name, value]),
  );
  return send("GET", pairs.length ? `${path}?${new URLSearchParams(pairs)}` : path);
}

export async function send(method, path, json) {
  let response;
  try {
    response = await fetch(new URL(`api/${path}`, ROOT), {
      method,
      body: JSON.stringify(json),
      signal: AbortSignal.timeout(TIMEOUT_MS[method] ?? TIMEOUT_MS.other),
    });
    if (response.ok) return await response.json();
  } catch {
    throw new ApiError(0, "the service does not answer");
  }
  const body = await response.json().catch(() => null);
  throw new ApiError(response.status, body?.error ?? `the answer was HTTP ${response.status}`);
}

/** Browsers drop a path segment of dots. The service trims tags, so a space protects it. */
export const tagPath = (tag) => `tags/${encodeURIComponent(tag.replace(/^\.\.?$/, "$& "))}`;
export const documentPath = (id) => `documents/${encodeURIComponent(id)}`;
