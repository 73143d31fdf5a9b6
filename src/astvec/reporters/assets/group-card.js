// The card of a clone group. The state parameter `open` lists the open groups, each as `GROUP` or as
// `GROUP.LEFT.RIGHT` with the compared members. These are the `id`s that `page_data.py` derives from
// the code, so a link stays valid after a rescan.

import { createElement, formatCount, formatLocation, renderBadge, renderMuted, renderSideSelects } from "./dom.js";
import { decodeMemberLines } from "./source-lines.js";
import { renderDiff, renderDiffLegend } from "./source-view.js";
import { bindLink, getStateList, report, updateState } from "./state.js";

/** The number of distinct names in the title of a group. */
const MAX_TITLE_NAME_COUNT = 3;
/** The number of members that a closed card lists. */
const MAX_CLOSED_MEMBER_COUNT = 6;

/** Return the group with this `id`, or else one that still has a member with it as its fingerprint. */
export function findGroup(id) {
  const hasMember = ({ members }) => members.some(({ fingerprint }) => id?.startsWith(fingerprint));
  return report.groups.find((group) => group.id === id) ?? report.groups.find(hasMember);
}

/** Return the ids of the compared members by open group. The key is undefined for an unknown group. */
export function getOpenGroups() {
  const entries = getStateList("open").map((entry) => entry.split("."));
  return new Map(entries.map(([groupId, ...memberIds]) => [findGroup(groupId), memberIds]));
}

/** Return a group's entry in the state parameter `open`. */
function formatOpenEntry(group, memberIds = []) {
  return [group.id, ...memberIds].join(".");
}

/** Store `group` in the state as the last open one, with `memberIds`, or as closed for null. */
function storeOpenGroup(group, memberIds, controlName) {
  const entries = [...getOpenGroups()].filter(([other]) => other && other !== group);
  if (memberIds) entries.push([group, memberIds]);
  updateState({ open: entries.map((entry) => formatOpenEntry(...entry)).join(",") }, controlName);
}

/** Return the member to keep or else the first, and then the others, new members first. */
function sortMembers({ members }) {
  const first = members.find((member) => member.canonical) ?? members[0];
  const others = members.filter((member) => member !== first);
  return [first, ...others.sort((a, b) => Boolean(b.new) - Boolean(a.new))];
}

/** Return the diff of two selectable members: by default the first two of the group's list. */
function renderMemberComparison(group) {
  const members = sortMembers(group);
  const storedIds = getOpenGroups().get(group) ?? [];
  const storedIndices = storedIds.map((memberId) => members.findIndex(({ id }) => id === memberId));
  const indices = storedIndices.length === 2 && !storedIndices.includes(-1) ? storedIndices : [0, 1];

  const diffContainer = createElement("div", {});
  function updateDiff() {
    const [left, right] = indices.map((index) => members[index]);
    const isRenamedCopy = left.kind !== "block" && left.fingerprint === right.fingerprint;
    const lines = [left, right].map((member) => decodeMemberLines(report.sources[member.path], member));
    diffContainer.replaceChildren(renderDiff(...lines, isRenamedCopy));
  }
  const optionTexts = members.map((member) => `${formatLocation(member)}  ${member.name}`);
  const selects = renderSideSelects(optionTexts, indices, (side, memberIndex) => {
    indices[side] = memberIndex;
    storeOpenGroup(
      group,
      indices.map((index) => members[index].id),
    );
    updateDiff();
  });
  updateDiff();
  return [selects, diffContainer, renderDiffLegend()];
}

/** Return a row with a member's location, its name and how it differs from the member to keep. */
function renderMemberRow(member, index) {
  return createElement(
    "span",
    { class: index < MAX_CLOSED_MEMBER_COUNT ? "member" : "member when-open" },
    createElement("code", { class: "location" }, formatLocation(member)),
    createElement("code", { class: "muted" }, member.name),
    createElement("span", { class: member.canonical ? "tags canonical" : "tags muted" }, member.tags),
  );
}

/** Return the nodes of a group's title: its badges, names and size, and the list of its members. */
function renderGroupTitle(group) {
  const members = sortMembers(group);
  const isFamily = members[0].canonical;
  const names = isFamily ? [members[0].name] : [...new Set(members.map((member) => member.name))];
  const ellipsis = names.length > MAX_TITLE_NAME_COUNT ? ", ..." : "";
  const details = [
    formatCount(members.length, isFamily ? "implementation" : "instance"),
    formatCount(group.lines, "line"),
    group.score < 1 ? `score ${group.score.toFixed(2)}` : [],
  ];
  const omittedCount = members.length - MAX_CLOSED_MEMBER_COUNT;
  return [
    renderBadge(group.kind),
    group.new ? renderBadge("new") : "",
    group.minor ? renderBadge("minor") : "",
    createElement("strong", {}, names.slice(0, MAX_TITLE_NAME_COUNT).join(", "), ellipsis),
    renderMuted(details.flat().join(", ")),
    createElement("span", { class: "members" }, members.map(renderMemberRow)),
    omittedCount > 0 ? createElement("span", { class: "when-closed muted" }, `and ${omittedCount} more`) : "",
  ];
}

/** Return a link that keeps the filters, and opens just `group` with its compared members. */
function renderGroupLink(group, only, text) {
  const getChanges = () => ({ open: formatOpenEntry(group, getOpenGroups().get(group)), only });
  return bindLink(createElement("a", { class: "permalink" }, text), getChanges);
}

/** Return the collapsible card of a group. Its diff is rendered when it is opened. */
export function renderGroupCard(group, openGroups) {
  const summary = createElement("summary", {}, renderGroupTitle(group));
  const card = createElement("details", { class: "group", open: openGroups.has(group) }, summary);
  card.classList.toggle("scroll-target", [...openGroups.keys()].at(-1) === group);
  const body = card.appendChild(createElement("div", {}));
  function updateBody() {
    if (!card.open) return;
    body.replaceChildren(...renderMemberComparison(group), renderGroupLink(group, group.id, "Show this group alone"));
  }
  updateBody();
  card.addEventListener("toggle", () => {
    if (!card.isConnected || card.open === getOpenGroups().has(group)) return;
    storeOpenGroup(group, card.open ? [] : null, "open");
    updateBody();
  });
  return card;
}

/** Return the nodes of the view of one group. */
export function renderSingleGroup(group) {
  const title = createElement("div", { class: "title" }, renderGroupTitle(group));
  return [
    createElement("p", { class: "no-print scroll-target" }, renderGroupLink(group, "", "Show all groups")),
    createElement("div", { class: "group" }, title, renderMemberComparison(group)),
  ];
}
