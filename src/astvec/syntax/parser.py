"""Parsing a source: choosing a grammar, repairing the text and recovering from syntax errors."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise

from astvec.errors import SourceError
from astvec.languages.grammar import Grammar, load_grammar
from astvec.languages.spec import Language
from astvec.syntax.item_macros import extract_macro_functions
from astvec.syntax.parse_units import ParseUnit, parse_unit, retry_as_class_body
from astvec.syntax.recovery import find_unparsed_lines, isolate_broken_functions, recover_functions

MAX_SOURCE_BYTES = 8 << 20
TOO_LARGE_MESSAGE = f"larger than the limit of {MAX_SOURCE_BYTES >> 20} MB"

# Represents a no-break space in `ParsedSource.text`. No UTF-8 text has this byte.
NO_BREAK_SPACE = b"\xff"
# The translation table for the bytes that the parser sees as spaces.
SPACE_TRANSLATION = bytes.maketrans(NO_BREAK_SPACE + b"\0", b"  ")


@dataclass(frozen=True)
class ParsedSource:
    """One source: a main unit, and one more for each function or cell that was cut out of it."""

    grammar: Grammar
    units: list[ParseUnit]
    text: bytes  # before rewrites and repairs

    @property
    def line_count(self) -> int:
        """The number of the last line that is not blank, or 1."""
        return to_parser_text(self.text).rstrip().count(b"\n") + 1

    @property
    def unparsed_lines(self) -> set[int]:
        """The numbers of the lines that fit no rule of the grammar."""
        return {*find_unparsed_lines(unit) for unit in self.units}


def parse_source(
    source: str,
    language: Language,
    for_functions: bool = False,
    cell_start_lines: Sequence[int] = (),
) -> ParsedSource:
    """Parse `source`, trying other grammars, repairs and error recovery if it has syntax errors.

    With `for_functions`, the steps that would change a file's vector are taken too: the language's
    `function_recovery_rewrites`, `recover_functions` and `extract_macro_functions`. An error never
    spreads past one of `cell_start_lines`. Raise `SourceError` beyond a limit of size or time.
    """
    source_text = encode_source(source)
    grammar, whole = _select_grammar(to_parser_text(source_text), language)
    units = _isolate_broken_cells(grammar, whole, cell_start_lines)
    units = [*_repair_unit(grammar, unit, for_functions) for unit in units]
    if for_functions:
        units = [*recover_functions(grammar, unit) for unit in units]
        if language.item_macro_pattern:
            units = [*extract_macro_functions(grammar, unit) for unit in units]
    return ParsedSource(grammar, units, source_text)


def encode_source(source: str) -> bytes:
    """Return `source` as UTF-8 without a byte order mark, with every line ending in a line feed."""
    text = source.removeprefix("\ufeff").encode(errors="replace")
    if "\xa0" in source:
        text = text.replace("\xa0".encode(), NO_BREAK_SPACE)
    if len(text) > MAX_SOURCE_BYTES:
        raise SourceError(TOO_LARGE_MESSAGE)
    if b"\r" in text:
        text = text.replace(b"\r\n", b"\n").replace(b"\r", b"\n")
    return text + b"\n"  # some grammars end a directive or a statement only at a line break


def to_parser_text(text: bytes) -> bytes:
    """Return `text` with a space in place of each no-break space and NUL byte."""
    return text.translate(SPACE_TRANSLATION) if NO_BREAK_SPACE in text or b"\0" in text else text


def _select_grammar(text: bytes, language: Language) -> tuple[Grammar, ParseUnit]:
    """Return the grammar of `language` that fits `text` best, and its parse."""
    first_entry_point, *fallback_entry_points = language.grammar_entry_points.split()
    grammar = load_grammar(language, first_entry_point)
    best = parse_unit(text, grammar)
    for entry_point in fallback_entry_points if best.error_byte_count else ():
        fallback = load_grammar(language, entry_point)
        # The first grammar fits the language better, so a fallback must halve the errors.
        if 2 * (attempt := parse_unit(text, fallback)).error_byte_count < best.error_byte_count:
            grammar, best = fallback, attempt
    return grammar, best


def _isolate_broken_cells(
    grammar: Grammar, whole: ParseUnit, cell_start_lines: Sequence[int]
) -> list[ParseUnit]:
    """Return one unit for all cells that parse, which share their variables, and one per other."""
    if len(cell_start_lines) < 2:
        return [whole]
    lines = whole.input_text.split(b"\n")
    broken_cells = []
    for start, stop in pairwise([*(line - 1 for line in cell_start_lines), len(lines) - 1]):
        cell = parse_unit(b"\n".join(lines[start:stop]) + b"\n", grammar)
        if cell.error_byte_count:
            broken_cells.append(replace(cell, first_line=start + 1))
            lines[start:stop] = [b""] * (stop - start)
    return [parse_unit(b"\n".join(lines), grammar), *broken_cells] if broken_cells else [whole]


def _repair_unit(grammar: Grammar, unit: ParseUnit, for_functions: bool) -> list[ParseUnit]:
    """Return `unit` after the repairs that help, with its broken functions cut out."""
    if not unit.error_byte_count:
        return [unit]
    language, best = grammar.language, unit
    recovery_rewrites = language.function_recovery_rewrites if for_functions else ()
    for repair in recovery_rewrites + language.repairs:
        if best.error_byte_count and (repaired := repair(best.input_text)) != best.input_text:
            attempt = parse_unit(repaired, grammar)
            reduction = best.error_byte_count - attempt.error_byte_count
            if reduction > 0 or (reduction == 0 and repair not in recovery_rewrites):
                best = attempt
    best = replace(retry_as_class_body(best.input_text, grammar, best), first_line=unit.first_line)
    return isolate_broken_functions(grammar, best) if best.error_byte_count else [best]
