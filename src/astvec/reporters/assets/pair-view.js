// The comparison of two submissions: by shared passages, or with the state parameter `view` line
// by line. The parameter `passage` is the index of the current passage.

import { maskNames } from "./diff.js";
import { createElement, formatCount, formatLocation, formatPercent, renderMuted, renderSideSelects } from "./dom.js";
import { countLines, decodeFileLines, getCellOffset } from "./source-lines.js";
import { renderDiff, renderDiffLegend, renderLine } from "./source-view.js";
import { buildStateUrl, getState, renderStateLink, report, updateState } from "./state.js";
import { getPairs, orderMembers, renderPairScore, selectPair } from "./submissions.js";

/** The space above the current passage after scrolling to it. */
const SCROLL_MARGIN_PIXELS = 60;
/** Two files with one name match as well as two with this Jaccard index of their lines. Less is no match. */
const SAME_NAME_WEIGHT = 0.25;

/** Return the files of `submission` as `{ path, name, lines }`, with the lines of starter code flagged. */
function decodeFiles({ files, file_names, starter_lines }) {
  return files.map((path, fileIndex) => {
    const lines = decodeFileLines(report.sources[path]);
    for (const [first, last] of starter_lines[fileIndex]) {
      for (const [index, line] of lines.slice(first - 1, last).entries()) {
        Object.assign(line, { isStarter: true, startsStarter: index === 0 });
      }
    }
    return { path, name: file_names[fileIndex], lines };
  });
}

/** Return the two locations of each passage that `members` share, the longest first. */
function listPassages([left, right]) {
  return left.passages
    .map((location, index) => [location, right.passages[index]])
    .sort((a, b) => Math.max(...b.map(countLines)) - Math.max(...a.map(countLines)));
}

/** Return the heading of a file of `submission`, or of a missing one for null. */
function renderFileName(submission, file, className = "") {
  const name = file ? createElement("code", {}, file.name) : renderMuted("has no matching file");
  const owner = file?.name === submission.name ? "" : [createElement("strong", {}, submission.name), " "];
  return createElement("div", { class: `file-name ${className}` }, owner, name);
}

/**
 * Return the scrollable `pane` with the `files` of `submission`, and the `lineElements` of each of its
 * passages, which are at `locations`. A click on a passage calls `onSelect` with its index.
 */
function createPane(submission, files, locations, onSelect) {
  const pane = createElement("div", { class: "pane", tabindex: 0, role: "region", "aria-label": submission.name });
  const elementsByPath = new Map();
  for (const file of files) {
    elementsByPath.set(file.path, file.lines.map(renderLine));
    pane.append(createElement("div", {}, renderFileName(submission, file), elementsByPath.get(file.path)));
  }
  const lineElements = locations.map((location, passageIndex) => {
    const offset = getCellOffset(report.sources[location.path], location);
    const elements = elementsByPath
      .get(location.path)
      .slice(location.start_line + offset - 1, location.end_line + offset);
    elements[0]?.classList.add("passage-start");
    elements[0]?.append(createElement("span", { class: "label passage-number" }, String(passageIndex + 1)));
    for (const element of elements.filter(({ classList }) => !classList.contains("passage"))) {
      element.classList.add("passage"); // a line of two passages selects the longer one
      element.addEventListener("click", () => getSelection().isCollapsed && onSelect(passageIndex));
    }
    return elements;
  });
  return { pane, lineElements };
}

/** Return an item with the number of a passage, and its file and lines in both `submissions`. */
function renderPassageItem(submissions, locations, passageIndex, onSelect) {
  const names = locations.map((location, side) => {
    const { files, file_names } = submissions[side];
    return createElement("code", {}, formatLocation(location, file_names[files.indexOf(location.path)]));
  });
  const number = createElement("span", { class: "label passage-number" }, String(passageIndex + 1));
  return createElement("button", { onclick: () => onSelect(passageIndex) }, number, names[0], " = ", names[1]);
}

/** Return the nodes of the numbered passages and of two panes, with buttons that step through them. */
function renderPassageView(submissions, filePairs, passages) {
  const status = createElement("span", { id: "passage", role: "status" }, "They share no passage.");
  const panes = submissions.map((submission, side) =>
    createPane(
      submission,
      filePairs.map((files) => files[side]).filter(Boolean),
      passages.map((locations) => locations[side]),
      selectPassage,
    ),
  );
  const items = passages.map((locations, index) => renderPassageItem(submissions, locations, index, selectPassage));
  const storedIndex = Number(getState().get("passage"));
  let currentIndex = passages[storedIndex] ? storedIndex : 0;

  function showCurrentPassage() {
    for (const element of document.querySelectorAll(".current")) element.classList.remove("current");
    for (const { pane, lineElements } of panes) {
      for (const element of lineElements[currentIndex]) element.classList.add("current");
      pane.scrollTop = (lineElements[currentIndex][0]?.offsetTop ?? 0) - SCROLL_MARGIN_PIXELS;
    }
    for (const [index, item] of items.entries()) item.setAttribute("aria-pressed", index === currentIndex);
    const size = formatCount(Math.max(...passages[currentIndex].map(countLines)), "line");
    status.textContent = `Passage ${currentIndex + 1} of ${passages.length}: ${size}`;
  }
  function selectPassage(index) {
    currentIndex = (index + passages.length) % passages.length;
    updateState({ passage: currentIndex }, "passage");
    showCurrentPassage();
  }

  const buttons = Object.entries({ Previous: -1, Next: 1 }).map(([label, step]) =>
    createElement(
      "button",
      { disabled: passages.length < 2, onclick: () => selectPassage(currentIndex + step) },
      label,
    ),
  );
  if (passages.length) queueMicrotask(showCurrentPassage); // scrolling needs the panes in the document
  return [
    createElement("div", { class: "passage-list" }, items),
    createElement("div", { class: "controls no-print" }, buttons, status),
    createElement(
      "div",
      { class: "columns" },
      panes.map(({ pane }) => pane),
    ),
  ];
}

/**
 * Return `[leftFile, rightFile]` pairs that hold each file once, with null for a missing counterpart.
 * Files are paired greedily: by the lines in `passages`, then by similar lines, then by name.
 */
function matchFiles(leftFiles, rightFiles, passages) {
  const lineKeysByFile = new Map(
    [...leftFiles, ...rightFiles].map((file) => [
      file,
      new Set(
        maskNames(file.lines)
          .filter((keys) => keys.length)
          .map(String),
      ),
    ]),
  );
  function computeWeight(left, right) {
    const shared = passages.filter(([{ path }, other]) => path === left.path && other.path === right.path);
    const [leftKeys, rightKeys] = [left, right].map((file) => lineKeysByFile.get(file));
    const jaccardIndex = leftKeys.intersection(rightKeys).size / (leftKeys.union(rightKeys).size || 1);
    return (
      shared.reduce((count, [location]) => count + countLines(location), 0) +
      jaccardIndex +
      (left.name === right.name ? SAME_NAME_WEIGHT : 0)
    );
  }
  const minWeight = leftFiles.length === 1 && rightFiles.length === 1 ? 0 : SAME_NAME_WEIGHT;
  const candidates = leftFiles
    .flatMap((left) => rightFiles.map((right) => ({ left, right, weight: computeWeight(left, right) })))
    .filter(({ weight }) => weight >= minWeight)
    .sort((a, b) => b.weight - a.weight);
  const unmatchedFiles = new Set([...leftFiles, ...rightFiles]);
  const filePairs = [];
  for (const { left, right } of candidates) {
    if (!unmatchedFiles.has(left) || !unmatchedFiles.has(right)) continue;
    unmatchedFiles.delete(left);
    unmatchedFiles.delete(right);
    filePairs.push([left, right]);
  }
  return [...filePairs, ...[...unmatchedFiles].map((file) => (leftFiles.includes(file) ? [file, null] : [null, file]))];
}

/** Return the nodes of a diff for each two matching files, and then of the other files. */
function renderLineView(submissions, filePairs) {
  const sections = filePairs.map((files) => {
    const headings = ["left", "right"].map((className, side) =>
      renderFileName(submissions[side], files[side], className),
    );
    const columns = files.map((file) => createElement("div", {}, file?.lines.map(renderLine) ?? []));
    const body = files.includes(null)
      ? createElement("div", { class: "columns" }, columns)
      : renderDiff(...files.map(({ lines }) => lines));
    return createElement("div", { class: "file-pair" }, createElement("div", { class: "columns" }, headings), body);
  });
  return [renderDiffLegend(), ...sections];
}

/** Return a drop-down list per side, of the submissions whose source code is in the page. */
function renderSubmissionSelects(submissions) {
  const options = report.submissions.filter(({ files }) => files[0] in report.sources);
  const indices = submissions.map((submission) => options.indexOf(submission));
  return renderSideSelects(
    options.map(({ name }) => name),
    indices,
    (side, index) => {
      location.hash = buildStateUrl({ [side ? "right" : "left"]: options[index].path, passage: "" });
    },
  );
}

/** Return the nodes that compare two submissions: by passages if they are a pair, or line by line. */
export function renderPairView(submissions) {
  const [leftPath, rightPath] = submissions.map(({ path }) => path);
  const pair = getPairs(leftPath).find((candidate) => orderMembers(candidate, leftPath)[1].path === rightPath);
  const members = pair && orderMembers(pair, leftPath);
  const passages = pair ? listPassages(members) : [];
  const filePairs = matchFiles(...submissions.map(decodeFiles), passages);
  const isLineView = !pair || getState().get("view") === "lines";

  const links = [renderStateLink(selectPair("", ""), {}, "Show the class")];
  let title = "These two are not among each other's closest matches.";
  if (pair) {
    links.push(
      renderStateLink(
        { view: isLineView ? "" : "lines" },
        {},
        isLineView ? "Show the passages" : "Compare line by line",
      ),
    );
    const [left, right] = members.map(({ name, share }) => [
      `${formatPercent(share)} of `,
      createElement("strong", {}, name),
    ]);
    title = [...renderPairScore(pair), createElement("span", {}, left, " and ", right, " lie in shared passages.")];
  }
  const printButton = createElement("button", { onclick: () => print() }, "Print");
  return [
    createElement("p", { class: "controls no-print scroll-target" }, links, printButton),
    createElement(
      "div",
      { class: "group pair-view" },
      createElement("div", { class: "title" }, title),
      renderSubmissionSelects(submissions),
      isLineView ? renderLineView(submissions, filePairs) : renderPassageView(submissions, filePairs, passages),
    ),
  ];
}
