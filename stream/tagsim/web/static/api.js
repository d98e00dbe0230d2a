// Calls to the service that served this page.

const TIMEOUT_MS = 15_000;
// Not the page's own URL: `fetch` refuses one that holds a user name and password.
export const ROOT = new URL(".", location.origin + location.pathname);

/** A status of 0 means that no answer came. */
export class ApiError extends Error {
  constructor(status, message) {
    super(message);
    this.status = status;
  }
}

export async function get(path) {
  let response;
  try {
    const signal = AbortSignal.timeout(TIMEOUT_MS);
    response = await fetch(new URL(`api/${path}`, ROOT), { signal });
    if (response.ok) return await response.json();
  } catch {
    throw new ApiError(0, "the service does not answer");
  }
  const body = await response.json().catch(() => null);
  throw new ApiError(response.status, body?.error ?? `the answer was HTTP ${response.status}`);
}

/** Browsers drop a path segment of dots. The service trims tags, so a space protects it. */
export const tagPath = (tag) => `tags/${encodeURIComponent(tag.replace(/^\.\.?$/, "$& "))}`;

/** Wraps an async function so that only its latest call reaches `deliver`. */
export function latest(ask, deliver) {
  let calls = 0;
  return async (...question) => {
    const call = ++calls;
    const outcome = await ask(...question).then(
      (value) => ({ value }),
      (error) => ({ error }),
    );
    if (call === calls) deliver(outcome);
  };
}
