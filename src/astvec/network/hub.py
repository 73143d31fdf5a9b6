"""Locating a model: in a local directory, or in a repository on the Hugging Face Hub."""

import re
from os import PathLike
from pathlib import Path

from astvec.errors import AstvecError, require_extra

_REPOSITORY_NAME = re.compile(r"\w[\w.-]*/\w[\w.-]*")


def locate_model(location: str | PathLike[str] | None, revision: str | None) -> Path | None:
    """Return the local directory of the model at `location`, or None if `location` is None.

    A string such as "owner/name" is downloaded, unless `owner` is a local directory and there is no
    `revision`.
    """
    if (
        isinstance(location, str)
        and _REPOSITORY_NAME.fullmatch(location)
        and (revision is not None or not Path(location).parent.exists())
    ):
        return Path(_download_model(location, revision))
    if revision is not None:
        raise AstvecError(
            f"revision={revision!r} needs a repository 'owner/name', not {location!r}"
        )
    return None if location is None else Path(location)


def _download_model(repository: str, revision: str | None) -> str:
    """Download a model from the Hugging Face Hub, and return its local directory."""
    with require_extra("hub", f"there is no directory {repository}, and downloading it"):
        from huggingface_hub import snapshot_download
    try:
        patterns = ["model.json", "weights-*.safetensors"]
        return str(snapshot_download(repository, revision=revision, allow_patterns=patterns))
    except (OSError, ValueError) as error:
        cause = str(error).partition("\n")[0]
        raise AstvecError(
            f"{repository} is not a directory, and its download from Hugging Face failed: {cause}"
        ) from None
