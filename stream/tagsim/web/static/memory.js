// Keeps scroll positions and typed text in the browser's history, for going back and reloading.

import { byId } from "./dom.js";

const FIELDS = ["find", "trial-tags"];
// Browsers limit how often a page may write to its history.
const SAVE_AFTER_MS = 400;

const panel = () => document.querySelector("#inspector .scroll");
/** The positions to reach once there is enough on the page, unless the user moves first. */
let wanted = null;
let saving = 0;

export function startRemembering() {
  history.scrollRestoration = "manual";
  for (const [id, text] of Object.entries(history.state?.typed ?? {})) byId(id).value = text;
  const arrive = () => (wanted = history.state?.scroll ?? { page: 0, panel: 0 });
  arrive();
  addEventListener("popstate", arrive);
  for (const type of ["wheel", "pointerdown", "keydown", "input"]) {
    addEventListener(type, () => (wanted = null), { capture: true, passive: true });
  }
  for (const type of ["scroll", "input"]) addEventListener(type, saveSoon, { capture: true });
  for (const type of ["click", "beforeunload"]) addEventListener(type, save, { capture: true });
}

/** Call it after each drawing. */
export function restoreScroll() {
  if (!wanted) return;
  panel().scrollTop = wanted.panel;
  scrollTo(0, wanted.page);
  if (panel().scrollTop > wanted.panel - 1 && scrollY > wanted.page - 1) wanted = null;
}

function saveSoon() {
  clearTimeout(saving);
  saving = setTimeout(save, SAVE_AFTER_MS);
}

function save() {
  const typed = Object.fromEntries(FIELDS.map((id) => [id, byId(id).value]));
  const scroll = wanted ?? { page: scrollY, panel: panel().scrollTop };
  history.replaceState({ typed, scroll }, "");
}
