// The longest common subsequence (LCS) of two arrays of strings, by Hyyrö's bit-parallel algorithm.
// Ties are broken as in RapidFuzz, which `clones/diff.py` uses.

/** The maximum product of two lengths. An alignment takes one bit of memory per pair of items. */
export const MAX_CELL_COUNT = 2 ** 30;

/** Return a map from each distinct item to the bit set of its indices. */
function buildIndexSets(items) {
  const indexSets = new Map();
  for (const [index, item] of items.entries()) indexSets.set(item, (indexSets.get(item) ?? 0n) | (1n << BigInt(index)));
  return indexSets;
}

/**
 * Return the table of LCS lengths, with one bit set per item of `right`.
 * A bit is clear if that item of `left` makes the LCS of the two prefixes longer.
 */
function computeRows(left, right) {
  const indexSets = buildIndexSets(left);
  let row = (1n << BigInt(left.length)) - 1n;
  return right.map((item) => {
    const matches = row & (indexSets.get(item) ?? 0n);
    row = BigInt.asUintN(left.length, (row + matches) | (row - matches));
    return row;
  });
}

/** Return the index pairs of an LCS, or none above `MAX_CELL_COUNT`. */
function traceLcs(left, right) {
  if (left.length * right.length > MAX_CELL_COUNT) return [];
  const rows = computeRows(left, right);
  const pairs = [];
  let leftIndex = left.length - 1;
  let rightIndex = right.length - 1;
  const extendsLcs = () => rightIndex >= 0 && !((rows[rightIndex] >> BigInt(leftIndex)) & 1n);
  while (leftIndex >= 0 && rightIndex >= 0) {
    if (extendsLcs()) {
      rightIndex -= 1;
      if (extendsLcs()) continue; // an earlier item of `right` matches too
      pairs.push([leftIndex, rightIndex + 1]);
    }
    leftIndex -= 1;
  }
  return pairs.reverse();
}

/** Return an LCS as `[leftIndex, rightIndex]` pairs. The common prefix and suffix are always in it. */
export function computeLcs(left, right) {
  const minLength = Math.min(left.length, right.length);
  let prefixLength = 0;
  while (prefixLength < minLength && left[prefixLength] === right[prefixLength]) prefixLength += 1;
  let suffixLength = 0;
  while (prefixLength + suffixLength < minLength && left.at(-1 - suffixLength) === right.at(-1 - suffixLength)) {
    suffixLength += 1;
  }
  const [leftStop, rightStop] = [left.length - suffixLength, right.length - suffixLength];
  const middlePairs = traceLcs(left.slice(prefixLength, leftStop), right.slice(prefixLength, rightStop));
  return [
    ...Array.from({ length: prefixLength }, (_, index) => [index, index]),
    ...middlePairs.map(([leftIndex, rightIndex]) => [prefixLength + leftIndex, prefixLength + rightIndex]),
    ...Array.from({ length: suffixLength }, (_, index) => [leftStop + index, rightStop + index]),
  ];
}

/**
 * Return the ordered index `pairs` of two arrays, extended by those that `alignGap` returns for the
 * two slices before, between and after them.
 */
export function fillGaps(pairs, left, right, alignGap) {
  const filledPairs = [];
  let leftStart = 0;
  let rightStart = 0;
  for (const pair of [...pairs, [left.length, right.length]]) {
    const [leftStop, rightStop] = pair;
    if (leftStart < leftStop && rightStart < rightStop) {
      const gapPairs = alignGap(left.slice(leftStart, leftStop), right.slice(rightStart, rightStop));
      for (const [leftIndex, rightIndex] of gapPairs)
        filledPairs.push([leftStart + leftIndex, rightStart + rightIndex]);
    }
    filledPairs.push(pair);
    [leftStart, rightStart] = [leftStop + 1, rightStop + 1];
  }
  return filledPairs.slice(0, -1);
}
