// Decoding of the highlighted lines that `reporters/highlighting.py` encodes.

// The letters of the segment kinds.
const NON_TOKEN_KINDS = " c";
const LOCAL_KINDS = "l";
const VARIABLE_KINDS = "lv";
const NUMBER_KIND = "n";
const TAB_SIZE = 4;
/** Stands for a file that was deleted before the page was written. */
const EMPTY_SOURCE = { cells: [], lines: {} };

/** Return the number of source lines before a location's notebook cell, or 0 for no cell. */
export function getCellOffset(source, { cell }) {
  return cell ? (source?.cells[cell - 1] ?? 1) - 1 : 0;
}

/** Return the number of lines in a location. */
export function countLines({ start_line, end_line }) {
  return end_line - start_line + 1;
}

/** Return the text by which a token is compared: without its quote style, or the case of a number. */
function getTokenKey(kind, text) {
  return kind === NUMBER_KIND ? text.toLowerCase() : text.replace(/^'$/, '"');
}

/** Return a line as `{ text, displayNumber, depth, segments, tokens }`. */
function decodeLine(encodedLine, displayNumber, isRenamable) {
  const [text, encodedSegments, depth] = encodedLine ?? ["", "", 0];
  const characters = [...text]; // lengths count code points, not UTF-16 units
  let start = 0;
  const segments = [...encodedSegments.matchAll(/(\D)(\d+)/g)].map(([, letter, length]) => {
    const stop = start + Number(length);
    const kind = letter.toLowerCase();
    const segment = { kind, isSelfReference: kind !== letter, text: characters.slice(start, stop).join("") };
    start = stop;
    return { ...segment, isRenamable: isRenamable(segment), key: getTokenKey(kind, segment.text) };
  });
  const tokens = segments.filter((segment) => !NON_TOKEN_KINDS.includes(segment.kind));
  return { text, displayNumber, depth, segments, tokens };
}

/** Remove the common indentation of `lines` in place, in whole tab stops. That of a string stays. */
function dedentLines(lines) {
  const getIndent = (line) => line.segments[0].text.match(/^[ \t]*/)[0].replace(/ {0,3}\t| {4}/g, " ".repeat(TAB_SIZE));
  const isInString = (line) => line.tokens[0] === line.segments[0] && /^\s/.test(line.text);
  const indentedLines = lines.filter((line) => line.text.trim() && !isInString(line));
  const minIndent = indentedLines.reduce((minimum, line) => Math.min(minimum, getIndent(line).length), Infinity);
  for (const line of indentedLines) {
    const indent = getIndent(line).slice(minIndent - (minIndent % TAB_SIZE));
    line.segments[0].text = indent + line.segments[0].text.replace(/^[ \t]*/, "");
  }
}

/** Return the dedented lines of a member of a clone group, whose file is `source`. */
export function decodeMemberLines(source, member) {
  const renamableKinds = member.kind === "block" ? VARIABLE_KINDS : LOCAL_KINDS;
  const isRenamable = ({ kind, isSelfReference, text }) =>
    renamableKinds.includes(kind) || (isSelfReference && text === member.name);
  const lines = Array.from({ length: countLines(member) }, (_, index) => {
    const displayNumber = member.start_line + index;
    return decodeLine(source?.lines[displayNumber + getCellOffset(source, member)], displayNumber, isRenamable);
  });
  dedentLines(lines);
  return lines;
}

/** Return all lines of a file. In a notebook, the displayed numbers restart in each cell. */
export function decodeFileLines({ lines, cells } = EMPTY_SOURCE) {
  const isRenamable = ({ kind, isSelfReference }) => VARIABLE_KINDS.includes(kind) || isSelfReference;
  return Object.entries(lines).map(([lineNumber, encodedLine]) => {
    const cellStartLine = cells.findLast((startLine) => startLine <= lineNumber) ?? 1;
    return decodeLine(encodedLine, lineNumber - cellStartLine + 1, isRenamable);
  });
}
