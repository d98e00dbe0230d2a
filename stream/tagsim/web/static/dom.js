// Describes elements, and updates the page in place so that focus and scrolling survive.
// Strings only ever become text nodes and attribute values: nothing here parses markup.

const SVG = "http://www.w3.org/2000/svg";
const TYPING_MS = 150;
const described = new WeakMap();

export const byId = (id) => document.getElementById(id);

/** Calls `read` at each pause in typing. Returns a function that cancels a pending call. */
export function onTyping(input, read) {
  let timer;
  input.addEventListener("input", () => {
    clearTimeout(timer);
    timer = setTimeout(read, TYPING_MS);
  });
  return () => clearTimeout(timer);
}

/** In `props`, `key` identifies an element among its siblings and `--x` is a CSS variable. */
export function h(tag, props, ...children) {
  return { tag, props: props ?? {}, children };
}

/** Make `parent` hold `children`. It takes the focus if what had it goes. */
export function render(parent, ...children) {
  const focused = parent.contains(document.activeElement);
  reconcile(parent, children);
  if (focused && !parent.contains(document.activeElement)) {
    parent.closest("[tabindex]")?.focus({ preventScroll: true });
  }
}

function reconcile(parent, children) {
  const spare = new Map([...parent.childNodes].map((node) => [described.get(node)?.key, node]));
  const nodes = children.flat(Infinity).flatMap((child, place) => {
    if (child === null || child === undefined || child === false) return [];
    const key = `${child.tag} ${child.props?.key ?? `at ${place}`}`;
    const node = spare.get(key) ?? create(parent, child);
    spare.delete(key);
    update(node, child, key);
    return [node];
  });
  const kept = new Set(nodes);
  for (const node of [...parent.childNodes]) if (!kept.has(node)) node.remove();

  let next = parent.firstChild;
  for (const node of nodes) {
    // Moving an element blurs it, so the others move around the focused one.
    if (node === next || node.contains(document.activeElement)) next = node.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function create(parent, { tag }) {
  if (!tag) return document.createTextNode("");
  if (tag === "svg" || parent.namespaceURI === SVG) return document.createElementNS(SVG, tag);
  return document.createElement(tag);
}

function update(node, child, key) {
  const [before, props] = [described.get(node)?.props ?? {}, child.props ?? {}];
  described.set(node, { key, props });
  if (!child.tag) {
    if (node.data !== String(child)) node.data = child;
    return;
  }
  for (const name of Object.keys({ ...before, ...props })) {
    if (name !== "key" && props[name] !== before[name]) set(node, name, props[name]);
  }
  reconcile(node, child.children);
}

function set(element, name, value) {
  if (name.startsWith("--")) element.style.setProperty(name, value ?? "");
  else if (name.startsWith("on")) element[name] = value;
  else if (value === undefined || value === false) element.removeAttribute(name);
  else element.setAttribute(name, value);
}
