// The clusters of submissions at a threshold, each with its members, its graph and its pairs.

import { createElement, createSvgElement, formatCount, renderMuted, renderPaginatedList } from "./dom.js";
import { bindLink, renderStateLink, report } from "./state.js";
import { formatScore, renderPairRow, selectPair } from "./submissions.js";

/** A larger cluster draws only a spanning tree, because all of its pairs would fill the circle. */
const MAX_COMPLETE_GRAPH_SIZE = 8;
/** The graph of a larger cluster would be taller than a screen. */
const MAX_GRAPH_SIZE = 80;
const MAX_LABEL_LENGTH = 22;
// The graph's dimensions, in pixels.
const ROW_HEIGHT = 20;
const MIN_GRAPH_HEIGHT = 100;
const MAX_HORIZONTAL_RADIUS = 110;
const LABEL_CHARACTER_WIDTH = 7.3;
const LABEL_MARGIN = 10;

/**
 * Return the `clusters` at `threshold` as `{ members, pairs, isWidespread }`, and the `otherPairs` of
 * `pairs`, which lie in no cluster. The members were computed by `plagiarism/clustering.py`.
 */
export function findClusters(threshold, pairs) {
  const clusters = report.clusterings
    .findLast((clustering) => clustering.threshold <= threshold)
    .clusters.map(({ members, widespread }) => ({
      members: members.map((index) => report.submissions[index]),
      pairs: [],
      isWidespread: widespread,
    }));
  const clusterByPath = new Map(clusters.flatMap((cluster) => cluster.members.map(({ path }) => [path, cluster])));
  const otherPairs = [];
  for (const pair of pairs) {
    const [left, right] = pair.members.map(({ path }) => clusterByPath.get(path));
    (left && left === right ? left.pairs : otherPairs).push(pair);
  }
  return { clusters, otherPairs };
}

/** Return the pairs that a graph draws: all, or for a large cluster its maximum spanning tree. */
function selectEdges({ members, pairs }) {
  if (members.length <= MAX_COMPLETE_GRAPH_SIZE) return pairs;
  // Kruskal's algorithm. The pairs are sorted, and the paths of one component map to one array.
  const componentByPath = new Map(members.map(({ path }) => [path, [path]]));
  return pairs.filter((pair) => {
    const [left, right] = pair.members.map(({ path }) => componentByPath.get(path));
    if (left === right) return false;
    left.push(...right);
    for (const path of right) componentByPath.set(path, left);
    return true;
  });
}

/** Return the members in depth-first order along the best `edges`, so that most edges are short. */
function orderNodes(members, edges) {
  const ends = edges.map((pair) => pair.members.map(({ path }) => path));
  const paths = new Set();
  function visit(path) {
    if (paths.has(path)) return;
    paths.add(path);
    for (const neighborPath of ends.filter((end) => end.includes(path)).flat()) visit(neighborPath);
  }
  for (const { path } of members) visit(path);
  return [...paths].map((path) => members.find((member) => member.path === path));
}

/** Return `count` points clockwise on an ellipse, at equal vertical distances so that no labels overlap. */
function layOutNodes(count, height) {
  const rightCount = Math.ceil(count / 2);
  return Array.from({ length: count }, (_, index) => {
    const [sign, row, rowCount] =
      index < rightCount ? [1, index, rightCount] : [-1, index - rightCount, count - rightCount];
    const offset = (2 * row + 1) / rowCount - 1;
    const x = Math.min(height / 2, MAX_HORIZONTAL_RADIUS) * Math.sqrt(1 - offset ** 2);
    return { x: sign * x, y: (sign * offset * height) / 2 };
  });
}

/** Return `name` without its middle if it is too long. Names often share a prefix or a suffix. */
function truncateLabel(name) {
  const characters = [...name];
  if (characters.length <= MAX_LABEL_LENGTH) return name;
  return `${characters.slice(0, MAX_LABEL_LENGTH / 2).join("")}…${characters.slice(1 - MAX_LABEL_LENGTH / 2).join("")}`;
}

/** Return the line of a pair between two points. Its width shows the score, and it links to the pair. */
function renderEdge({ members, score }, [{ x: x1, y: y1 }, { x: x2, y: y2 }]) {
  const line = createSvgElement("line", {
    x1,
    y1,
    x2,
    y2,
    "stroke-width": 0.5 + 2 * score,
    opacity: 0.5 + 0.4 * score,
  });
  const title = createSvgElement(
    "title",
    {},
    `${formatScore(score)}: ${members.map(({ name }) => name).join(" and ")}`,
  );
  return bindLink(createSvgElement("a", { tabindex: -1 }, line, title), () =>
    selectPair(...members.map(({ path }) => path)),
  );
}

/** Return the graph of `cluster`, in which a node is a submission and an edge a pair. */
function renderClusterGraph(cluster) {
  const edges = selectEdges(cluster);
  const members = orderNodes(cluster.members, edges);
  const height = Math.max(MIN_GRAPH_HEIGHT, ROW_HEIGHT * Math.ceil(members.length / 2));
  const points = layOutNodes(members.length, height);
  const getPoint = ({ path }) => points[members.findIndex((member) => member.path === path)];
  const labels = members.map(({ name }) => truncateLabel(name));
  const nodes = points.flatMap(({ x, y }, index) => [
    createSvgElement("circle", { cx: x, cy: y, r: 5 }),
    createSvgElement(
      "text",
      { x: x + Math.sign(x) * LABEL_MARGIN, y, "text-anchor": x > 0 ? "start" : "end" },
      labels[index],
    ),
  ]);
  const extents = points.map(({ x }, index) => Math.abs(x) + LABEL_CHARACTER_WIDTH * labels[index].length);
  const width = 2 * (Math.max(...extents) + 2 * LABEL_MARGIN);
  const attributes = { viewBox: [-width / 2, -height / 2, width, height].join(" "), width, "aria-hidden": "true" };
  const lines = edges.map((pair) => renderEdge(pair, pair.members.map(getPoint)));
  const caption = createElement(
    "figcaption",
    { class: "muted" },
    "The lines are the best pairs that connect all members.",
  );
  return createElement(
    "figure",
    {},
    createSvgElement("svg", attributes, lines, nodes),
    edges.length < cluster.pairs.length ? caption : "",
  );
}

/** Return the card of `cluster`. That of two submissions is only the row of their pair. */
export function renderClusterCard(cluster) {
  const { members, pairs, isWidespread } = cluster;
  if (members.length === 2) return createElement("div", { class: "group cluster" }, renderPairRow(pairs[0]));
  const title = isWidespread
    ? `A solution that much of the class shares (${members.length} of ${report.submissions.length})`
    : `A cluster of ${members.length}`;
  const memberLinks = members.map(({ path, name }) =>
    renderStateLink({ student: path, find: "" }, {}, createElement("code", {}, name)),
  );
  return createElement(
    "div",
    { class: "group cluster" },
    createElement("h3", {}, `${title} `, renderMuted(`with ${formatCount(pairs.length, "pair")}`)),
    createElement("div", { class: "row cluster-members" }, memberLinks),
    members.length <= MAX_GRAPH_SIZE ? renderClusterGraph(cluster) : "",
    createElement("div", { class: "pairs" }, renderPaginatedList(pairs, renderPairRow)),
  );
}
