// Source code on the page: single lines, and two arrays of lines side by side.

import { diffLines } from "./diff.js";
import { createElement, renderCodePoint } from "./dom.js";

/** By the letter of a segment's kind, which `reporters/highlighting.py` defines. */
const SYNTAX_CLASSES = { c: "comment", s: "string", n: "number", k: "keyword" };
/** A tab, and the spaces other than U+0020. */
const UNUSUAL_SPACE = /([[\t\p{Zs}]--[ ]])/v;

/** Return the nodes of `text`, in which each character that only looks like a space is visible. */
function revealSpaces(text) {
  // The pattern has a capturing group, so its matches are at the odd indices.
  return text.split(UNUSUAL_SPACE).map((part, index) => {
    if (index % 2 === 0) return part;
    return part === "\t" ? createElement("span", { class: "tab" }, part) : renderCodePoint(part);
  });
}

/** Return the node of a segment. One that may be right-to-left gets an element, which isolates it. */
function renderSegment({ kind, text, diffClass }) {
  const className = [SYNTAX_CLASSES[kind], diffClass].filter(Boolean).join(" ");
  if (diffClass === "differs") return createElement("mark", { class: className }, revealSpaces(text));
  return className || /\P{ASCII}/v.test(text) ? createElement("span", { class: className }, text) : text;
}

/** Return whether a line has an unmatched token, or has moved to another block. */
function isChanged(line) {
  return Boolean(line.hasMoved) || line.tokens.some((token) => token.diffClass === "differs");
}

/** Return the element of a line. */
export function renderLine(line) {
  const code = createElement("code", {}, line.segments.map(renderSegment));
  const element = createElement("div", { class: "line", "data-line-number": line.displayNumber }, code);
  element.classList.toggle("changed", isChanged(line));
  element.classList.toggle("moved", Boolean(line.hasMoved));
  element.classList.toggle("starter", Boolean(line.isStarter));
  if (line.startsStarter) element.append(createElement("span", { class: "label" }, "starter code"));
  return element;
}

/** Return the two cells of a row. With one column, the styles show an unchanged row only once. */
function renderRow(lines) {
  const isUnchanged = lines.every((line) => line && !isChanged(line) && line.text.trim() === lines[0].text.trim());
  return ["left", "right"].map((sideName, side) => {
    const cell = lines[side] ? renderLine(lines[side]) : createElement("div", { class: "line placeholder" });
    cell.classList.add(isUnchanged ? "unchanged" : sideName);
    return cell;
  });
}

/** Return the side-by-side diff of two arrays of lines. `diffLines` describes `isRenamedCopy`. */
export function renderDiff(leftLines, rightLines, isRenamedCopy = false) {
  const { rows, isApproximate } = diffLines(leftLines, rightLines, isRenamedCopy);
  const notice = createElement(
    "p",
    { class: "notice" },
    "These two are too long to align exactly, so renamed names and equal code may be marked too.",
  );
  const cells = createElement("div", { class: "columns diff" }, rows.flatMap(renderRow));
  return createElement("div", {}, isApproximate ? notice : "", cells);
}

/** Return the explanation of a diff's marks. */
export function renderDiffLegend() {
  return createElement(
    "p",
    { class: "legend muted" },
    "Tokens that differ are ",
    createElement("span", { class: "differs" }, "marked"),
    ", names that are changed throughout are ",
    createElement("span", { class: "renamed-token" }, "underlined"),
    ", and a dashed edge shows a line that is nested differently.",
  );
}
