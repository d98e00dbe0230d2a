// What is selected lives in the URL's fragment, so that links and the back button work.

export const clusterLink = (id) => `#cluster=${id}`;
export const tagLink = (tag) => `#${new URLSearchParams({ tag })}`;

/** `{cluster}`, `{tag}` or `{}`. */
export function selection() {
  const fields = new URLSearchParams(location.hash.slice(1));
  if (/^\d+$/.test(fields.get("cluster"))) return { cluster: Number(fields.get("cluster")) };
  return fields.get("tag") ? { tag: fields.get("tag") } : {};
}

export function deselect() {
  if (location.hash) location.hash = "";
}
