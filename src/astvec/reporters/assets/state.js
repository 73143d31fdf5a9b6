// The report's data, and the view state. The page is a function of its URL fragment, which holds
// all of the state, so links, reloading and the Back button work.

import { createElement } from "./dom.js";

/** The JSON report of `docs/formats.md`, with the keys that `page_data.py` and `html.py` add. */
export const report = JSON.parse(document.getElementById("data").textContent);

/** The state changes that each link applies. */
const changesByLink = new WeakMap();
/** The control that made the latest history entry, if its further changes replace that entry. */
let lastControlName = null;

/** Return the view state. */
export function getState() {
  return new URLSearchParams(location.hash.slice(1));
}

/** Return the comma-separated values of one parameter of the view state. */
export function getStateList(name) {
  return getState().get(name)?.split(",") ?? [];
}

/** Return the URL fragment of the current state with `changes` applied. "" removes a parameter. */
export function buildStateUrl(changes) {
  const state = getState();
  for (const [name, value] of Object.entries(changes)) {
    if (value === "") state.delete(name);
    else state.set(name, value);
  }
  return `#${state}`;
}

/** Make `link` apply the result of `getChanges` to the state at the time of a click, and return it. */
export function bindLink(link, getChanges) {
  changesByLink.set(link, getChanges);
  link.setAttribute("href", buildStateUrl(getChanges()));
  return link;
}

/** Return a link that applies `changes`, and keeps the rest of the state. */
export function renderStateLink(changes, attributes, ...children) {
  return bindLink(createElement("a", attributes, ...children), () => changes);
}

/**
 * Apply `changes` to the URL and to the links, without rendering the page again.
 * Consecutive changes with the same `controlName`, such as keystrokes, share one history entry.
 */
export function updateState(changes, controlName = null) {
  const url = buildStateUrl(changes);
  if (controlName && controlName === lastControlName) history.replaceState(null, "", url);
  else history.pushState(null, "", url);
  lastControlName = controlName;
  for (const link of document.querySelectorAll("a")) bindLink(link, changesByLink.get(link));
}

/** Show the nodes of `renderContent` now and after each navigation, and scroll to its `.scroll-target`. */
export function startPage(heading, renderContent) {
  function renderPage() {
    lastControlName = null;
    const focusedLabel = document.activeElement.getAttribute("aria-label");
    document.querySelector("main").replaceChildren(...renderContent());
    const selects = [...document.querySelectorAll("select")];
    selects.find((select) => select.getAttribute("aria-label") === focusedLabel)?.focus();
    document.querySelector(".scroll-target")?.scrollIntoView();
  }
  document.querySelector("h1").textContent = heading;
  document.getElementById("headline").textContent = report.headline ?? "";
  addEventListener("popstate", renderPage);
  renderPage();
}
