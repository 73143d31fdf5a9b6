// A token-level diff that tolerates consistent renaming. It takes the lines of `source-lines.js`.
// `clones/diff.py` implements the same steps, and gives the reasons for the constants.

import { computeLcs, fillGaps, MAX_CELL_COUNT } from "./lcs.js";

const MIN_ANCHOR_LENGTH = 4;
const MIN_RUN_LENGTH = 3;
const MIN_SIMILARITY = 0.5;
const MAX_LINE_PAIR_COUNT = 100_000;
/** No token contains a line break, so one can separate keys, or distinguish the key of a name. */
const SEPARATOR = "\n";

/** Return the tokens of `lines` in one array. */
function listTokens(lines) {
  return lines.flatMap((line) => line.tokens);
}

/** Return a key that distinguishes a renamable name from another token with the same text. */
function getTypedKey(token) {
  return token.isRenamable ? SEPARATOR + token.key : token.key;
}

/** Return the names in the lines that both sides have. */
function findSharedNames(leftLines, rightLines) {
  const getLineKey = (line) => line.tokens.map(getTypedKey).join(SEPARATOR);
  const rightKeys = new Set(rightLines.map(getLineKey));
  const sharedTokens = listTokens(leftLines.filter((line) => rightKeys.has(getLineKey(line))));
  return new Set(sharedTokens.filter((token) => token.isRenamable).map((token) => token.key));
}

/**
 * Return the left name of each right name that replaces it in most of their uses.
 * A name is not renamed if it is in a line that both sides have, or if any use is aligned with itself.
 */
function inferRenamings(leftLines, rightLines) {
  const sharedNames = findSharedNames(leftLines, rightLines);
  const isCandidate = (token) => token.isRenamable && !sharedNames.has(token.key);
  const getMaskedKey = (token) => (isCandidate(token) ? "" : getTypedKey(token));
  const [left, right] = [leftLines, rightLines].map(listTokens);
  const [leftUses, rightUses] = [left, right].map((tokens) =>
    Map.groupBy(tokens.filter(isCandidate), ({ key }) => key),
  );
  const namePairs = computeLcs(left.map(getMaskedKey), right.map(getMaskedKey))
    .filter(([leftIndex]) => isCandidate(left[leftIndex]))
    .map(([leftIndex, rightIndex]) => [left[leftIndex].key, right[rightIndex].key]);

  const renamings = new Map();
  const unchangedNames = namePairs.filter(([leftName, rightName]) => leftName === rightName).flat();
  const [usedLeftNames, usedRightNames] = [new Set(unchangedNames), new Set(unchangedNames)];
  const equalPairs = [...Map.groupBy(namePairs, (names) => names.join(SEPARATOR)).values()];
  for (const pairs of equalPairs.sort((a, b) => b.length - a.length)) {
    const [leftName, rightName] = pairs[0];
    const useCount = leftUses.get(leftName).length + rightUses.get(rightName).length;
    const isAvailable = !usedLeftNames.has(leftName) && !usedRightNames.has(rightName);
    if (!isAvailable || (2 * pairs.length) / useCount <= MIN_SIMILARITY) continue;
    renamings.set(rightName, leftName);
    usedLeftNames.add(leftName);
    usedRightNames.add(rightName);
  }
  return renamings;
}

/** Return each side's keys by line, in which a renamed name equals its counterpart and no other token. */
function resolveNames(leftLines, rightLines) {
  const renamings = inferRenamings(leftLines, rightLines);
  const leftNames = new Map([...renamings.values()].map((name) => [name, name]));
  const resolveLines = (lines, names) =>
    lines.map(({ tokens }) =>
      tokens.map(({ key, isRenamable }) => (isRenamable && names.has(key) ? SEPARATOR + names.get(key) : key)),
    );
  return [resolveLines(leftLines, leftNames), resolveLines(rightLines, renamings)];
}

/** Return the keys by line, in which all renamable names are equal. */
export function maskNames(lines) {
  return lines.map(({ tokens }) => tokens.map((token) => (token.isRenamable ? "" : token.key)));
}

/** Return index pairs that do not cross, chosen greedily by similarity times shared tokens. */
function pairSimilarLines(leftLines, rightLines) {
  const hasSameTokens = leftLines.flat().join(SEPARATOR) === rightLines.flat().join(SEPARATOR);
  if (hasSameTokens || leftLines.length * rightLines.length > MAX_LINE_PAIR_COUNT) return [];
  const candidates = leftLines.flatMap((leftLine, leftIndex) =>
    rightLines.flatMap((rightLine, rightIndex) => {
      const sharedCount = computeLcs(leftLine, rightLine).length;
      const similarity = (2 * sharedCount) / (leftLine.length + rightLine.length);
      return similarity >= MIN_SIMILARITY ? { leftIndex, rightIndex, weight: similarity * sharedCount } : [];
    }),
  );
  const pairs = [];
  for (const { leftIndex, rightIndex } of candidates.sort((a, b) => b.weight - a.weight)) {
    const isOrdered = pairs.every(([otherLeft, otherRight]) => (leftIndex - otherLeft) * (rightIndex - otherRight) > 0);
    if (isOrdered) pairs.push([leftIndex, rightIndex]);
  }
  return pairs.sort((a, b) => a[0] - b[0]);
}

/** Return the index pairs of an LCS of only those lines for which `getKey` returns a string. */
function pairEqualLines(leftLines, rightLines, getKey) {
  const [left, right] = [leftLines, rightLines].map((lines) =>
    lines.map((line, index) => ({ index, key: getKey(line) })).filter(({ key }) => key !== null),
  );
  const pairs = computeLcs(...[left, right].map((items) => items.map(({ key }) => key)));
  return pairs.map(([leftIndex, rightIndex]) => [left[leftIndex].index, right[rightIndex].index]);
}

/** Return the LCS of a gap between matched tokens, without the short runs that extend neither end. */
function alignLongRuns(left, right) {
  const runs = [];
  for (const pair of computeLcs(left, right)) {
    const previous = runs.at(-1)?.at(-1);
    if (previous?.every((index, side) => index + 1 === pair[side])) runs.at(-1).push(pair);
    else runs.push([pair]);
  }
  const isAtEnd = ([leftIndex, rightIndex]) =>
    leftIndex + rightIndex === 0 || leftIndex + rightIndex === left.length + right.length - 2;
  return runs.filter((run) => run.length >= MIN_RUN_LENGTH || run.some(isAtEnd)).flat();
}

/** Return the index pairs of the matched tokens in order: those in paired lines, and those between. */
function alignTokens(leftLines, rightLines) {
  const getAnchorKey = (keys) => (keys.length >= MIN_ANCHOR_LENGTH ? keys.join(SEPARATOR) : null);
  const anchors = pairEqualLines(leftLines, rightLines, getAnchorKey);
  const [leftOffsets, rightOffsets] = [leftLines, rightLines].map((lines) => {
    const offsets = [0];
    for (const keys of lines) offsets.push(offsets.at(-1) + keys.length);
    return offsets;
  });
  const pairs = fillGaps(anchors, leftLines, rightLines, pairSimilarLines).flatMap(([leftIndex, rightIndex]) =>
    computeLcs(leftLines[leftIndex], rightLines[rightIndex]).map(([leftColumn, rightColumn]) => [
      leftOffsets[leftIndex] + leftColumn,
      rightOffsets[rightIndex] + rightColumn,
    ]),
  );
  return fillGaps(pairs, leftLines.flat(), rightLines.flat(), alignLongRuns);
}

/** Return the ordered index pairs of the lines that share the most matched tokens. */
function pairLinesByTokens(tokenPairs) {
  const linePairs = tokenPairs.map((tokens) => tokens.map((token) => token.lineIndex));
  const rightByLeft = new Map();
  const usedRightIndices = new Set();
  for (const [[leftIndex, rightIndex]] of [...Map.groupBy(linePairs, String).values()].sort(
    (a, b) => b.length - a.length,
  )) {
    if (rightByLeft.has(leftIndex) || usedRightIndices.has(rightIndex)) continue;
    rightByLeft.set(leftIndex, rightIndex);
    usedRightIndices.add(rightIndex);
  }
  return [...rightByLeft].sort((a, b) => a[0] - b[0]);
}

/** Return the `[leftLine, rightLine]` rows of a side-by-side view, with null for a missing line. */
function buildRows(leftLines, rightLines, tokenPairs) {
  const getCommentKey = (line) => (line.tokens.length ? null : line.text.trim());
  const pairComments = (left, right) => pairEqualLines(left, right, getCommentKey);
  const linePairs = fillGaps(pairLinesByTokens(tokenPairs), leftLines, rightLines, pairComments);
  const rows = [];
  let leftIndex = 0;
  let rightIndex = 0;
  for (const [leftStop, rightStop] of [...linePairs, [leftLines.length, rightLines.length]]) {
    while (leftIndex < leftStop || rightIndex < rightStop) {
      rows.push([
        leftIndex < leftStop ? leftLines[leftIndex++] : null,
        rightIndex < rightStop ? rightLines[rightIndex++] : null,
      ]);
    }
    rows.push([leftLines[leftIndex++], rightLines[rightIndex++]]);
  }
  return rows.slice(0, -1);
}

/** Unmark the comma that an appended item adds to the previous line, which did not change. */
function unmarkTrailingCommas(tokens) {
  const isMarked = (index) => tokens[index]?.diffClass === "differs";
  for (const [index, { key, lineIndex }] of tokens.entries()) {
    const startsEdit = key === "," && !isMarked(index - 1) && isMarked(index + 1);
    if (startsEdit && tokens[index + 1].lineIndex > lineIndex) tokens[index].diffClass = "";
  }
}

/** Set `hasMoved` on the lines whose first tokens match, at another relative depth than the first such. */
function markMovedLines(leftLines, rightLines, tokenPairs) {
  let baseDifference = null;
  for (const [leftToken, rightToken] of tokenPairs) {
    const [left, right] = [leftLines[leftToken.lineIndex], rightLines[rightToken.lineIndex]];
    if (left.tokens[0] !== leftToken || right.tokens[0] !== rightToken) continue;
    baseDifference ??= left.depth - right.depth;
    left.hasMoved = right.hasMoved = left.depth - right.depth !== baseDifference;
  }
}

/**
 * Return the `rows` of a side-by-side view, and `isApproximate` if the sides are too long for an exact LCS.
 * Set each token's `diffClass` to "differs", "renamed-token" or "", and each line's `hasMoved`.
 * `isRenamedCopy` says that the renaming is known to be consistent, scope by scope.
 */
export function diffLines(leftLines, rightLines, isRenamedCopy = false) {
  for (const [lineIndex, line] of [...leftLines.entries(), ...rightLines.entries()]) {
    for (const token of line.tokens) Object.assign(token, { lineIndex, diffClass: "differs" });
  }
  const codeLines = [leftLines, rightLines].map((lines) => lines.filter((line) => line.tokens.length));
  const [leftTokens, rightTokens] = codeLines.map(listTokens);
  const keys = isRenamedCopy ? codeLines.map(maskNames) : resolveNames(...codeLines);
  const tokenPairs = alignTokens(...keys).map(([left, right]) => [leftTokens[left], rightTokens[right]]);
  for (const [left, right] of tokenPairs)
    left.diffClass = right.diffClass = left.key === right.key ? "" : "renamed-token";
  unmarkTrailingCommas(leftTokens);
  unmarkTrailingCommas(rightTokens);
  markMovedLines(leftLines, rightLines, tokenPairs);
  return {
    rows: buildRows(leftLines, rightLines, tokenPairs),
    isApproximate: !isRenamedCopy && leftTokens.length * rightTokens.length > MAX_CELL_COUNT,
  };
}
