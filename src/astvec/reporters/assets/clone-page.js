// The page of a clone report: statistics, duplication by directory, and the clone groups.
// Its own state parameters are the filters `hide`, `new`, `score` and `find`, and `only`.

import { countGroups, createDirectoryFilter, renderDirectoryChart } from "./directories.js";
import {
  createElement,
  formatCount,
  formatPercent,
  pluralize,
  renderPaginatedList,
  renderSkippedFiles,
  renderStatistic,
} from "./dom.js";
import { findGroup, getOpenGroups, renderGroupCard, renderSingleGroup } from "./group-card.js";
import { getState, getStateList, report, startPage, updateState } from "./state.js";

const CLONE_KINDS = ["exact", "renamed", "near-miss", "block", "semantic"];

/** Return the duplicated shares of code and tests, and the number of groups worth merging. */
function renderStatistics() {
  const { code, tests, minor: minorCount } = report.summary;
  const shares = Object.entries({ code, tests })
    .filter(([, counts]) => counts.lines)
    .map(([label, counts]) => {
      const ratio = `${counts.duplicated_lines.toLocaleString("en")} of ${formatCount(counts.lines, "line")}`;
      return renderStatistic(formatPercent(counts.share), `of the ${label} is duplicated: ${ratio}`);
    });
  const semanticCount = report.groups.filter((group) => group.kind === "semantic").length;
  const majorCount = report.groups.filter((group) => !group.minor && group.kind !== "semantic").length;
  const minorNote = minorCount ? `, and ${formatCount(minorCount, "minor one")}` : "";
  const groupCounts = [
    renderStatistic(String(majorCount), `${pluralize(majorCount, "group")} worth merging${minorNote}`),
    semanticCount ? renderStatistic(String(semanticCount), "written differently") : "",
  ];
  return createElement("div", { class: "statistics" }, shares, groupCounts);
}

/** Return the groups that pass the filters in the view state. */
function filterGroups() {
  const state = getState();
  const hiddenKinds = getStateList("hide");
  const query = (state.get("find") ?? "").toLowerCase();
  const isInDirectory = createDirectoryFilter();
  const matchesMember = ({ path, name }) => `${path} ${name}`.toLowerCase().includes(query) && isInDirectory(path);
  return report.groups.filter(
    (group) =>
      !hiddenKinds.includes(group.kind) &&
      (group.new || !state.has("new")) &&
      group.score >= Number(state.get("score")) &&
      group.members.some(matchesMember),
  );
}

/** Return the filter controls, which update the view state and then call `onChange`. */
function renderFilters(onChange) {
  const state = getState();
  function renderFilter(label, attributes, getStateChanges) {
    const input = createElement("input", { ...attributes, autocomplete: "off" });
    const isCheckbox = input.type === "checkbox";
    input.addEventListener("input", () => {
      updateState(getStateChanges(input), isCheckbox ? null : label);
      onChange();
    });
    return createElement("label", {}, isCheckbox ? [input, ` ${label}`] : [`${label} `, input]);
  }
  const isHidden = (kind) => getStateList("hide").includes(kind);
  const presentKinds = CLONE_KINDS.filter((kind) => report.groups.some((group) => group.kind === kind));
  const kindFilters = presentKinds.map((toggledKind) =>
    renderFilter(toggledKind, { type: "checkbox", checked: !isHidden(toggledKind) }, (input) => ({
      hide: CLONE_KINDS.filter((kind) => (kind === toggledKind ? !input.checked : isHidden(kind))).join(","),
    })),
  );
  const newFilter = renderFilter("only new", { type: "checkbox", checked: state.has("new") }, (input) => ({
    new: input.checked ? 1 : "",
  }));
  const scoreAttributes = { type: "number", min: 0, max: 1, step: 0.05, value: state.get("score") ?? "" };
  const searchAttributes = { type: "search", value: state.get("find") ?? "" };
  return [
    ...kindFilters,
    "new" in report.summary ? newFilter : "",
    renderFilter("Score from", scoreAttributes, (input) => ({ score: input.value })),
    renderFilter("Path or name", searchAttributes, (input) => ({ find: input.value })),
  ];
}

/** Return the reason why no group is listed. */
function renderEmptyMessage() {
  const { listedCount, minorCount } = countGroups(createDirectoryFilter());
  let message = report.groups.length ? "This directory has no clones." : "No clones were found.";
  if (listedCount) message = "No group passes these filters.";
  else if (minorCount) {
    message = `Nothing here is worth merging. Run with --all-groups to see ${formatCount(minorCount, "minor group")}.`;
  }
  return createElement("p", { id: "empty" }, message);
}

/** Return the cards of `groups`, with a heading before the first `semantic` one. */
function renderGroupCards(groups) {
  const openGroups = getOpenGroups();
  const firstSemanticGroup = groups.find((group) => group.kind === "semantic");
  const semanticHeading = createElement("h2", {}, "Written differently, but perhaps doing the same");
  const renderItem = (group) => [
    group === firstSemanticGroup ? semanticHeading : "",
    renderGroupCard(group, openGroups),
  ];
  const lastRequiredIndex = groups.findLastIndex((group) => openGroups.has(group));
  return renderPaginatedList(groups, renderItem, { lastRequiredIndex });
}

/** Return the filters and the list of groups, or a message if the report has no groups. */
function renderGroupList() {
  if (!report.groups.length) return renderEmptyMessage();
  const status = createElement("span", { id: "count", class: "muted", role: "status" });
  const list = createElement("div", {});
  function updateList() {
    const groups = filterGroups();
    status.textContent = `${groups.length} of ${report.groups.length} shown`;
    list.replaceChildren(groups.length ? renderGroupCards(groups) : renderEmptyMessage());
  }
  updateList();
  const controls = createElement("div", { class: "controls" }, renderFilters(updateList), status);
  return createElement("section", {}, createElement("h2", {}, "What to merge first"), controls, list);
}

/** Return the nodes of the page: the overview, or the one group that `only` selects. */
function renderClonePage() {
  const groupId = getState().get("only");
  const group = findGroup(groupId);
  if (group) return renderSingleGroup(group);
  const notice = createElement(
    "p",
    { class: "notice" },
    "The linked group is not in this report. Its code may have changed.",
  );
  return [
    groupId || getOpenGroups().has(undefined) ? notice : "",
    renderStatistics(),
    renderDirectoryChart(),
    renderGroupList(),
    renderSkippedFiles(report),
  ];
}

startPage("Clones", renderClonePage);
