// What is selected lives in the URL's fragment, so that links and the back button work.

const NUMBERS = ["group", "cluster", "story"];
const TEXTS = ["tag", "document", "list", "after"];

/** Such as `link({cluster: 4})`, or `link({cluster: 4, list: "newest"})`. */
export const link = (fields) => `#${new URLSearchParams(fields)}`;

/** The fields of the present link. A group goes by the id of any of its clusters. */
export function selection() {
  const fields = new URLSearchParams(location.hash.slice(1));
  const numbers = NUMBERS.filter((name) => /^\d+$/.test(fields.get(name)));
  return Object.fromEntries([
    ...numbers.map((name) => [name, Number(fields.get(name))]),
    ...TEXTS.filter((name) => fields.get(name)).map((name) => [name, fields.get(name)]),
  ]);
}

export function deselect() {
  if (location.hash) location.hash = "";
}
