// The duplication by directory. The state parameter `folder` selects a directory, and `direct`
// leaves out its subdirectories.

import { createElement, formatCount, formatPercent, renderMuted } from "./dom.js";
import { getState, renderStateLink, report } from "./state.js";

/** Further directories are collapsed. */
const MAX_DIRECTORY_COUNT = 12;

/** The line counts by path, with those of subdirectories. The path "" has the totals. */
const directoriesByPath = new Map(
  [{ ...report.summary, path: "" }, ...report.summary.folders].map((directory) => [directory.path, directory]),
);
const childrenByPath = Map.groupBy(report.summary.folders, ({ path }) => getParentPath(path));

/** Return the directory that contains a file or a directory, or "" at the top level. */
function getParentPath(path) {
  const prefix = path.slice(0, Math.max(path.lastIndexOf("/"), 0));
  return directoriesByPath.has(prefix) ? prefix : "";
}

/** Return a predicate for the paths of the files in `directory`, which is `{ path, isDirect }`. */
function createPathPredicate({ path, isDirect }) {
  return (filePath) => (isDirect ? getParentPath(filePath) === path : !path || filePath.startsWith(`${path}/`));
}

/** Return the directory that the state selects. */
function getSelectedDirectory() {
  const state = getState();
  return { path: state.get("folder") ?? "", isDirect: state.has("direct") };
}

/** Return a predicate for the paths of the files in the selected directory. */
export function createDirectoryFilter() {
  return createPathPredicate(getSelectedDirectory());
}

/** Return the numbers of listed and of unlisted minor groups with a member whose path satisfies `isSelected`. */
export function countGroups(isSelected) {
  return {
    listedCount: report.groups.filter(({ members }) => members.some(({ path }) => isSelected(path))).length,
    minorCount: report.minor_group_paths.filter((paths) => paths.some(isSelected)).length,
  };
}

/** Return the subdirectories of `path` and an entry for its own files, descending through only children. */
function listParts(path) {
  const children = childrenByPath.get(path) ?? [];
  const getDirectCount = (key) =>
    children.reduce((count, child) => count - child[key], directoriesByPath.get(path)[key]);
  const directEntry = {
    path,
    isDirect: true,
    lines: getDirectCount("lines"),
    duplicated_lines: getDirectCount("duplicated_lines"),
  };
  if (directEntry.lines) return [...children, directEntry];
  return children.length === 1 ? listParts(children[0].path) : children;
}

/** Return the name of a directory, or of the entry for its own files. */
function renderDirectoryName({ path, isDirect }) {
  const name = createElement("code", {}, `${path || "."}/`);
  return createElement("span", {}, name, isDirect ? renderMuted(" (own files)") : "");
}

/** Return a link with a bar, whose length shows the lines and whose fill the duplicated share. */
function renderDirectoryBar(directory, maxLineCount) {
  const share = directory.duplicated_lines / directory.lines;
  const fill = createElement("span", { style: `width: ${100 * share}%` });
  const widthPercent = Math.min(100, (100 * directory.lines) / maxLineCount);
  const { listedCount, minorCount } = countGroups(createPathPredicate(directory));
  const groups = listedCount || !minorCount ? formatCount(listedCount, "group") : "only minor groups";
  return renderStateLink(
    { folder: directory.path, direct: directory.isDirect ? 1 : "", open: "" },
    { class: "directory" },
    renderDirectoryName(directory),
    createElement("span", {}, createElement("span", { class: "bar", style: `width: ${widthPercent}%` }, fill)),
    renderMuted(`${formatPercent(share)} of ${formatCount(directory.lines, "line")}, ${groups}`),
  );
}

/** Return the selected directory's name, with links to its parent and to the top level. */
function renderSelection(directory) {
  const parentPath = directory.isDirect ? directory.path : getParentPath(directory.path);
  const renderLink = (folder, text) => renderStateLink({ folder, direct: "", open: "" }, { class: "no-print" }, text);
  return createElement(
    "p",
    { class: "controls" },
    createElement("span", {}, "In ", renderDirectoryName(directory)),
    parentPath ? renderLink(parentPath, `Up to ${parentPath}/`) : "",
    renderLink("", "Show all directories"),
  );
}

/** Return the bar chart of the selected directory's parts, the most duplicated lines first. */
export function renderDirectoryChart() {
  const selected = getSelectedDirectory();
  const hasSelection = Boolean(selected.path) || selected.isDirect;
  const parts = directoriesByPath.has(selected.path) && !selected.isDirect ? listParts(selected.path) : [];
  if (parts.length < 2 && !hasSelection) return "";
  const directories = parts.length < 2 ? [] : parts.toSorted((a, b) => b.duplicated_lines - a.duplicated_lines);
  const maxLineCount = Math.max(...directories.slice(0, MAX_DIRECTORY_COUNT).map(({ lines }) => lines));
  const bars = directories.map((directory) => renderDirectoryBar(directory, maxLineCount));
  const collapsedBars = bars.splice(MAX_DIRECTORY_COUNT);
  const summary = createElement("summary", {}, `${collapsedBars.length} more`);
  return createElement(
    "section",
    { id: "directories" },
    createElement("h2", {}, "Duplication by directory"),
    hasSelection ? renderSelection(selected) : "",
    bars,
    collapsedBars.length ? createElement("details", {}, summary, collapsedBars) : "",
  );
}
