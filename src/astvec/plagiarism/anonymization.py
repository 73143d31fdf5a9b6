"""Pseudonymization of a plagiarism report, whose paths and code may contain the students' names."""

from collections.abc import Mapping
from dataclasses import replace
from operator import attrgetter
from posixpath import basename

from xxhash import xxh3_64_intdigest

from astvec.clones.report import ReportGroup, ReportMember, SkippedFile
from astvec.plagiarism.name_masking import build_name_mask
from astvec.plagiarism.report import ComparedSubmission, Match, PlagiarismReport
from astvec.sources.file_types import get_suffix


def assign_pseudonyms(report: PlagiarismReport) -> dict[str, str]:
    """Return a pseudonym such as `student-07` for the path of each submission, in their order."""
    # Numbering in hash order keeps the alphabetical order from identifying a student.
    paths = sorted(report.names, key=lambda path: xxh3_64_intdigest(path.encode(errors="replace")))
    digit_count = len(str(len(paths)))
    return {path: f"student-{number:0{digit_count}}" for number, path in enumerate(paths, 1)}


def anonymize_report(report: PlagiarismReport) -> PlagiarismReport:
    """Return `report` with pseudonyms such as `student-07/file-1.py` instead of all paths.

    Every list is sorted again, because its order would reveal the alphabetical order of the names.
    """
    aliases = assign_pseudonyms(report)
    file_aliases = {
        path: f"{aliases[submission.path]}/file-{number}{get_suffix(path)}"
        for submission in report.submissions
        for number, path in enumerate(submission.files, 1)
    }
    submissions = sorted(
        _anonymize_submission(submission, aliases, file_aliases)
        for submission in report.submissions
    )
    index_by_alias = {submission.path: index for index, submission in enumerate(submissions)}
    new_indices = [index_by_alias[aliases[submission.path]] for submission in report.submissions]
    return replace(
        report,
        skipped=sorted(
            SkippedFile(f"a {get_suffix(path)} file", reason) for path, reason in report.skipped
        ),
        groups=_anonymize_pairs(report.groups, aliases, file_aliases),
        pairs_below_threshold=_anonymize_pairs(report.pairs_below_threshold, aliases, file_aliases),
        entries_by_path={
            file_aliases[path]: entry for path, entry in report.entries_by_path.items()
        },
        submissions=submissions,
        # The skip reason of a submission starts with the name of one of its files.
        skipped_submissions=sorted(
            SkippedFile(aliases[path], reason.rpartition(": ")[2])
            for path, reason in report.skipped_submissions
        ),
        names={alias: alias for alias in aliases.values()},
        merges=[
            merge._replace(left=new_indices[merge.left], right=new_indices[merge.right])
            for merge in report.merges
        ],
        name_mask=build_name_mask(report),
    )


def _anonymize_submission(
    submission: ComparedSubmission, aliases: Mapping[str, str], file_aliases: Mapping[str, str]
) -> ComparedSubmission:
    files = [file_aliases[path] for path in submission.files]
    return submission._replace(
        path=aliases[submission.path],
        files=files,
        file_names=list(map(basename, files)),
        starter_files=[
            f"starter-{number}{get_suffix(name)}"
            for number, name in enumerate(submission.starter_files, 1)
        ],
        closest=sorted(
            (Match(aliases[path], score) for path, score in submission.closest),
            key=lambda match: (-match.score, match.path),
        ),
    )


def _anonymize_pairs(
    pairs: list[ReportGroup], aliases: Mapping[str, str], file_aliases: Mapping[str, str]
) -> list[ReportGroup]:
    def anonymize_member(member: ReportMember) -> ReportMember:
        alias = aliases[member.location.path]
        return replace(
            member,
            location=replace(member.location, path=alias, name=alias),
            passages=[
                replace(passage, path=file_aliases[passage.path])
                for passage in member.passages or ()
            ],
        )

    def anonymize_pair(pair: ReportGroup) -> ReportGroup:
        left, right = sorted(map(anonymize_member, pair.members), key=get_path)
        # The passages were in the order of the member that came first in the alphabet.
        passages = sorted(
            zip(left.passages or (), right.passages or (), strict=True),
            key=lambda locations: [
                (location.path, location.cell, location.start_line) for location in locations
            ],
        )
        members = [
            replace(member, passages=[locations[side] for locations in passages])
            for side, member in enumerate((left, right))
        ]
        return replace(pair, members=members)

    get_path = attrgetter("location.path")
    return sorted(
        map(anonymize_pair, pairs), key=lambda pair: (-pair.score, *map(get_path, pair.members))
    )
