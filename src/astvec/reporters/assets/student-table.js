// The table of students. The state parameter `find` filters it, and `student` opens one row.

import { createElement, formatCount, renderMuted, renderPaginatedList } from "./dom.js";
import { getState, report, updateState } from "./state.js";
import { formatScore, getPairs, renderPairRow, submissionsByPath } from "./submissions.js";

const COLUMN_TITLES = ["Student", "Best score", "Closest to", "Pairs"];

/** The compared submissions by descending best score, and then the others. */
const students = [...report.submissions.toSorted((a, b) => b.best_score - a.best_score), ...report.unread];

/** Return `text` without case and accents, for searching. */
function normalizeText(text) {
  return text
    .normalize("NFKD")
    .replace(/\p{Mark}/gv, "")
    .toLowerCase();
}

/** Return a cell that spans the last `columnCount` columns. */
function renderWideCell(columnCount, ...children) {
  return createElement("td", { colspan: columnCount }, ...children);
}

/** Return the row with a student's files, their pairs from `threshold`, and at least their closest ones. */
function renderMatchesRow({ path, closest, file_names, starter_files }, threshold) {
  const pairs = getPairs(path).filter((pair, index) => pair.score >= threshold || index < closest.length);
  const files = [...file_names, ...starter_files.map((name) => `${name} (starter code)`)].join(", ");
  const cell = renderWideCell(
    COLUMN_TITLES.length,
    pairs.length ? pairs.map((pair) => renderPairRow(pair, path)) : createElement("div", { class: "row" }, "No match."),
    createElement(
      "div",
      { class: "row muted" },
      `${formatCount(file_names.length + starter_files.length, "file")}: ${files}`,
    ),
  );
  return createElement("tr", { class: "matches" }, cell);
}

/** Return the rows of a student. A click on the first calls `onToggle`. */
function renderStudentRows(student, threshold, isOpen, onToggle) {
  const name = createElement("code", {}, student.name);
  if (student.reason) {
    const reason = renderWideCell(COLUMN_TITLES.length - 1, renderMuted(`Not compared: ${student.reason}`));
    return createElement("tr", { class: "student" }, createElement("td", {}, name), reason);
  }
  const pairCount = getPairs(student.path).filter((pair) => pair.score >= threshold).length;
  const cells = [
    createElement("button", { "aria-expanded": String(isOpen) }, name),
    formatScore(student.best_score),
    createElement("code", {}, submissionsByPath.get(student.closest[0]?.path)?.name ?? ""),
    String(pairCount),
  ].map((content) => createElement("td", {}, content));
  const row = createElement("tr", { class: "student", onclick: onToggle }, cells);
  row.classList.toggle("above-threshold", pairCount > 0);
  row.classList.toggle("scroll-target", isOpen);
  return isOpen ? [row, renderMatchesRow(student, threshold)] : row;
}

/** Return the `section` of the table, and the function `update` that fills it for a threshold. */
export function createStudentTable() {
  const status = createElement("span", { id: "student-count", class: "muted", role: "status" });
  const container = createElement("div", {});
  let currentThreshold = null;

  function toggleStudent(path) {
    updateState({ student: getState().get("student") === path ? "" : path }, "student");
    update(currentThreshold, path);
    container.querySelector("[aria-expanded=true]")?.focus({ preventScroll: true });
  }
  function update(threshold, requiredPath = getState().get("student")) {
    currentThreshold = threshold;
    const state = getState();
    const words = normalizeText(state.get("find") ?? "").split(" ");
    const matches = students.filter(({ name }) => words.every((word) => normalizeText(name).includes(word)));
    const header = createElement(
      "tr",
      {},
      COLUMN_TITLES.map((title) => createElement("th", {}, title)),
    );
    const renderRows = (student) =>
      renderStudentRows(student, threshold, student.path === state.get("student"), () => toggleStudent(student.path));
    const lastRequiredIndex = matches.findIndex(({ path }) => path === requiredPath);
    status.textContent = `${matches.length} of ${students.length} shown`;
    container.replaceChildren(
      renderPaginatedList(matches, renderRows, { lastRequiredIndex, list: createElement("table", {}, header) }),
    );
  }
  function oninput(event) {
    updateState({ find: event.target.value }, "find");
    update(currentThreshold);
  }

  const search = createElement("input", {
    type: "search",
    value: getState().get("find") ?? "",
    autocomplete: "off",
    oninput,
  });
  const controls = createElement(
    "div",
    { class: "controls no-print" },
    createElement("label", {}, "Name ", search),
    status,
  );
  const section = createElement(
    "section",
    { id: "students" },
    createElement("h2", {}, "Students"),
    controls,
    container,
  );
  return { section, update };
}
