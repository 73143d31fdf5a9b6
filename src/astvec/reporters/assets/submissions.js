// The submissions of a plagiarism report, their pairs, and the links to the view of a pair.

import { createElement, formatPercent, renderBadge, renderMuted } from "./dom.js";
import { renderStateLink, report } from "./state.js";

export const submissionsByPath = new Map(report.submissions.map((submission) => [submission.path, submission]));
/** The pairs in the page that each submission is in, the best first. */
const pairsByPath = new Map(report.submissions.map(({ path }) => [path, []]));
for (const pair of report.groups) {
  for (const { path } of pair.members) pairsByPath.get(path).push(pair);
}

/** Return the pairs that the submission at `path` is in, the best first. */
export function getPairs(path) {
  return pairsByPath.get(path) ?? [];
}

/** Return the members of `pair`, starting with the one at `path`. */
export function orderMembers({ members }, path) {
  return members[1].path === path ? members.toReversed() : members;
}

/** Return the state changes that show two submissions, or the overview for two empty paths. */
export function selectPair(left, right) {
  return { left, right, view: "", passage: "" };
}

/** Return a score with two decimals, rounded down so that it never seems to reach a threshold. */
export function formatScore(score) {
  return (Math.floor(100 * score + 1e-6) / 100).toFixed(2);
}

/** Return the score of `pair`, with a badge if the two are equal or if a baseline lacks the pair. */
export function renderPairScore(pair) {
  return [
    createElement("strong", {}, formatScore(pair.score)),
    pair.kind === "near-miss" ? "" : renderBadge(pair.kind),
    pair.new ? renderBadge("new") : "",
  ];
}

/** Return a row that links to the view of `pair`, with the submission at `leftPath` first. */
export function renderPairRow(pair, leftPath) {
  const members = orderMembers(pair, leftPath);
  const names = members.map(({ name, share }) =>
    createElement("span", {}, createElement("code", {}, name), renderMuted(` ${formatPercent(share)} shared`)),
  );
  const changes = selectPair(...members.map(({ path }) => path));
  return renderStateLink(changes, { class: "row pair" }, renderPairScore(pair), names);
}
