"""Display names of submissions and of their files."""

from collections.abc import Collection
from posixpath import basename

from astvec.plagiarism.discovery import SubmissionKey
from astvec.sources.selection import Side
from astvec.utils.paths import remove_common_directory


def name_submissions(keys: Collection[SubmissionKey], unit: str) -> dict[str, str]:
    """Return a distinct name for the path of each submission, without the download's prefix.

    A submission from `--against` keeps its directory, unlike those of the class.
    """
    paths = [path for side, path in keys if side != Side.STARTER]
    main_paths = [path for side, path in keys if side == Side.MAIN]
    # With the unit "file", the directory may be what names the student.
    short_names = (
        map(basename, main_paths) if unit == "folder" else remove_common_directory(main_paths)
    )
    long_names = dict(zip(paths, remove_common_directory(paths), strict=True))
    names = long_names | dict(zip(main_paths, short_names, strict=True))
    return names if len(set(names.values())) == len(names) else long_names
