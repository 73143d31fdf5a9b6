// The page of a plagiarism report: the scores, the clusters and the students at the state parameter
// `threshold`, or the two submissions that `left` and `right` select.

import { findClusters, renderClusterCard } from "./clusters.js";
import {
  createElement,
  formatCount,
  pluralize,
  renderMuted,
  renderPaginatedList,
  renderPathList,
  renderSkippedFiles,
  renderStatistic,
} from "./dom.js";
import { renderPairView } from "./pair-view.js";
import { getState, report, startPage, updateState } from "./state.js";
import { createStudentTable } from "./student-table.js";
import { renderPairRow, submissionsByPath } from "./submissions.js";

const HISTOGRAM_BIN_COUNT = 50;
/** `page_data.py` computes the clusters at each step. */
const SLIDER_STEP_COUNT = 100;

/** Return the threshold of the state, at a step of the slider, or else the report's. */
function getThreshold() {
  const threshold = Number.parseFloat(getState().get("threshold"));
  if (!(threshold >= 0 && threshold <= 1)) return report.summary.threshold;
  return Math.round(threshold * SLIDER_STEP_COUNT) / SLIDER_STEP_COUNT;
}

/** Return the histogram of each submission's best score, with a marker at `threshold`. */
function renderHistogram(threshold) {
  const bins = Array.from({ length: HISTOGRAM_BIN_COUNT }, () => []);
  for (const { best_score } of report.submissions) {
    bins[Math.min(Math.floor(best_score * HISTOGRAM_BIN_COUNT), HISTOGRAM_BIN_COUNT - 1)].push(best_score);
  }
  const maxCount = Math.max(1, ...bins.map((scores) => scores.length));
  const bars = bins.map((scores, binIndex) => {
    const ratioAbove = scores.filter((score) => score >= threshold).length / (scores.length || 1);
    const attributes = {
      style: `height: ${(100 * scores.length) / maxCount}%`,
      title: `${formatCount(scores.length, "submission")} from ${(binIndex / HISTOGRAM_BIN_COUNT).toFixed(2)}`,
    };
    return createElement("span", attributes, createElement("span", { style: `height: ${100 * ratioAbove}%` }));
  });
  const marker = createElement("i", { style: `left: ${100 * threshold}%` });
  const label = `The tallest bar is ${formatCount(maxCount, "submission")}`;
  return createElement("div", { class: "histogram", role: "img", "aria-label": label }, bars, marker);
}

/** Return the cards of the counts at `threshold`, and a notice if the page lacks some of its pairs. */
function renderCounts(threshold, pairs, clusters) {
  const isComplete = threshold >= report.min_complete_score;
  const pairedCount = report.submissions.filter(({ best_score }) => best_score > 0 && best_score >= threshold).length;
  const newCount = pairs.filter((pair) => pair.new).length;
  const renderCount = (count, noun, suffix = "") =>
    renderStatistic(count.toLocaleString("en"), pluralize(count, noun) + suffix);
  const cards = [
    renderStatistic(threshold.toFixed(3).replace(/0$/, ""), "threshold"),
    renderCount(pairs.length, "pair", "new" in report.summary ? `, ${newCount} of them new` : ""),
    renderCount(clusters.length, "cluster"),
    renderStatistic(`${pairedCount} of ${report.submissions.length}`, "students in a pair"),
  ];
  const notice = `This page has only some of the pairs below ${report.min_complete_score}. A lower --threshold adds the others.`;
  return [
    createElement("div", { class: "statistics" }, cards),
    isComplete ? "" : createElement("p", { class: "notice" }, notice),
  ];
}

/** Return the nodes of the clusters, and of the pairs that lie in none. */
function renderClusters({ clusters, otherPairs }) {
  if (!clusters.length && !otherPairs.length)
    return [createElement("p", { id: "empty" }, "No pair reaches the threshold.")];
  const otherSection = createElement(
    "section",
    { id: "other-pairs" },
    createElement("h2", {}, "Other pairs"),
    renderMuted("These two are alike, but one is not like the rest of the other's cluster."),
    createElement("div", { class: "group" }, renderPaginatedList(otherPairs, renderPairRow)),
  );
  return [renderPaginatedList(clusters, renderClusterCard), otherPairs.length ? otherSection : ""];
}

/** Return the section of the submissions that were not compared, or "" if there are none. */
function renderUncomparedSubmissions() {
  if (!report.unread.length) return "";
  const heading = createElement("h2", {}, `${formatCount(report.unread.length, "submission")} not compared`);
  return createElement("section", { id: "uncompared" }, heading, renderPathList(report.unread));
}

/** Return the nodes of the overview, in which a slider sets the threshold of every count and list. */
function renderPlagiarismOverview() {
  const counts = createElement("div", { id: "count", role: "status" });
  const histogram = createElement("div", {});
  const clusterList = createElement("div", {});
  const studentTable = createStudentTable();
  function applyThreshold(threshold) {
    const pairs = report.groups.filter((pair) => pair.score >= threshold);
    const clustering = findClusters(threshold, pairs);
    counts.replaceChildren(...renderCounts(threshold, pairs, clustering.clusters));
    histogram.replaceChildren(renderHistogram(threshold));
    clusterList.replaceChildren(...renderClusters(clustering));
    studentTable.update(threshold);
  }
  applyThreshold(getThreshold());

  const slider = createElement("input", {
    type: "range",
    min: 0,
    max: 1,
    step: 1 / SLIDER_STEP_COUNT,
    value: getThreshold(),
    autocomplete: "off",
    "aria-label": "Threshold",
    oninput: () => applyThreshold(slider.valueAsNumber),
    // Browsers limit the rate of history updates, so dragging stores only the last value.
    onchange: () => updateState({ threshold: slider.value }, "threshold"),
  });
  const ticks = [0, 0.25, 0.5, 0.75, 1].map((score) => createElement("span", {}, String(score)));
  const axis = createElement("div", { class: "axis muted" }, ticks);
  const disclaimer = renderMuted("A high score is a reason to read two submissions, not proof.");
  const clusterSection = createElement("section", {}, createElement("h2", {}, "Clusters"), disclaimer, clusterList);
  return [
    createElement(
      "section",
      { id: "scores" },
      createElement("h2", {}, "Each student's best score"),
      histogram,
      slider,
      axis,
    ),
    counts,
    renderUncomparedSubmissions(),
    createElement("div", { class: "class-lists" }, clusterSection, studentTable.section),
    renderSkippedFiles(report),
  ];
}

/** Return the nodes of the page: the selected submissions, or the overview. */
function renderPlagiarismPage() {
  const submissions = ["left", "right"].map((name) => submissionsByPath.get(getState().get(name)));
  return submissions.every(Boolean) ? renderPairView(submissions) : renderPlagiarismOverview();
}

startPage("Submissions", renderPlagiarismPage);
