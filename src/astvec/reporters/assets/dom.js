// DOM construction, text formatting, and the widgets that both kinds of report use.

/** The number of items that a paginated list shows at a time. */
const PAGE_SIZE = 100;
/** Control characters other than a tab or a line break, and the characters that reorder or hide text. */
const INVISIBLE_CHARACTER = /([[\p{Cc}\p{Bidi_Control}\p{Zl}\p{Zp}\u200b-\u200d\u2060-\u2065\ufeff]--[\t\n]])/v;

/**
 * Add attributes and children to `element`, and return it.
 * An `on...` attribute is an event listener. Strings become text nodes and are never parsed as HTML.
 */
function populateElement(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (name.startsWith("on")) element.addEventListener(name.slice(2), value);
    else if (value !== false) element.setAttribute(name, value === true ? "" : value);
  }
  for (const child of children.flat()) {
    if (typeof child !== "string") {
      element.append(child);
      continue;
    }
    // The pattern has a capturing group, so its matches are at the odd indices.
    for (const [index, text] of child.split(INVISIBLE_CHARACTER).entries()) {
      element.append(index % 2 ? renderCodePoint(text) : text);
    }
  }
  return element;
}

/** Return a new HTML element. */
export function createElement(tag, attributes, ...children) {
  return populateElement(document.createElement(tag), attributes, children);
}

/** Return a new SVG element. */
export function createSvgElement(tag, attributes, ...children) {
  return populateElement(document.createElementNS("http://www.w3.org/2000/svg", tag), attributes, children);
}

/** Return the form of `noun` for `count`. */
export function pluralize(count, noun) {
  return count === 1 ? noun : `${noun}s`;
}

/** Return a count with its noun, such as "1,024 lines". */
export function formatCount(count, noun) {
  return `${count.toLocaleString("en")} ${pluralize(count, noun)}`;
}

/** Return "name:start-end" for a range of lines, with the cell after the name for a notebook. */
export function formatLocation({ path, cell, start_line, end_line }, name = path) {
  return `${name}${cell ? `:cell ${cell}` : ""}:${start_line}-${end_line}`;
}

/** Return a ratio as a percentage, with one decimal below 10%. */
export function formatPercent(ratio) {
  return `${(100 * ratio).toFixed(ratio > 0 && ratio < 0.1 ? 1 : 0)}%`;
}

/** Return a visible label, such as "U+202E", for an invisible character. */
export function renderCodePoint(character) {
  const hexadecimal = character.codePointAt(0).toString(16).toUpperCase().padStart(4, "0");
  return createElement("span", { class: "code-point" }, `U+${hexadecimal}`);
}

/** Return secondary text. */
export function renderMuted(...children) {
  return createElement("span", { class: "muted" }, ...children);
}

/** Return a card with a large value and its label. */
export function renderStatistic(value, label) {
  return createElement("div", { class: "statistic" }, createElement("strong", {}, value), renderMuted(label));
}

/** Return a badge for a clone kind, "new" or "minor". */
export function renderBadge(label) {
  return createElement("span", { class: `badge ${label}` }, label);
}

/**
 * Return a list that renders its items a page at a time, which keeps thousands of items fast.
 * The first page extends to `lastRequiredIndex`. The items are appended to the element `list`.
 */
export function renderPaginatedList(
  items,
  renderItem,
  { lastRequiredIndex = 0, list = createElement("div", {}) } = {},
) {
  const button = createElement("button", { class: "show-more", onclick: () => appendItems(PAGE_SIZE) });
  let shownCount = 0;
  function appendItems(count) {
    list.append(...items.slice(shownCount, shownCount + count).flatMap((item) => renderItem(item)));
    shownCount = Math.min(shownCount + count, items.length);
    const remainingCount = items.length - shownCount;
    button.textContent = `Show more (${remainingCount.toLocaleString("en")} left)`;
    button.hidden = remainingCount === 0;
  }
  appendItems(Math.max(PAGE_SIZE, lastRequiredIndex + 1));
  return createElement("div", {}, list, button);
}

/** Return a drop-down list for each side of a comparison. A change calls `onSelect(side, optionIndex)`. */
export function renderSideSelects(optionTexts, selectedIndices, onSelect) {
  const selects = ["Left", "Right"].map((label, side) => {
    const options = optionTexts.map((text, index) =>
      createElement("option", { selected: index === selectedIndices[side] }, text),
    );
    const onchange = (event) => onSelect(side, event.target.selectedIndex);
    const select = createElement("select", { "aria-label": label, onchange }, options);
    return createElement("div", { class: label.toLowerCase() }, select);
  });
  return createElement("div", { class: "columns selectors" }, selects);
}

/** Return a paginated list of `{ path, reason }` items. One with a `name` shows that for its path. */
export function renderPathList(items) {
  return renderPaginatedList(items, ({ path, name = path, reason }) =>
    createElement("div", { class: "row" }, createElement("code", {}, name), renderMuted(reason)),
  );
}

/** Return a collapsed list with the element id `id` of `files`, or "" if there are none. */
function renderFileDetails(id, files, description) {
  if (!files.length) return "";
  const summary = createElement("summary", {}, `${formatCount(files.length, "file")} ${description}`);
  return createElement("details", { id }, summary, renderPathList(files));
}

/** Return the lists of a report's files that were not read, and of those that were partly read. */
export function renderSkippedFiles({ skipped, partly_read = [] }) {
  return createElement(
    "div",
    {},
    renderFileDetails("skipped", skipped, "not read"),
    renderFileDetails("partly-read", partly_read, "partly read"),
  );
}
