"""Small git repositories for tests."""

import subprocess

from tests.support.files import write_files


def git(*arguments, **options):
    result = subprocess.run(
        ["git", *map(str, arguments)], capture_output=True, text=True, **options
    )
    assert result.returncode == 0, result.stderr
    return result.stdout.strip()


def change(root, files):
    """Write `files` under `root`, and delete those whose content is None."""
    for name in [name for name, content in files.items() if content is None]:
        (root / name).unlink()
    write_files(root, {name: content for name, content in files.items() if content is not None})


def commit(root, files):
    change(root, files)
    git("init", "--initial-branch", "main", cwd=root)
    git("add", "--all", cwd=root)
    git("commit", "--allow-empty", "--message", "Change", cwd=root)


def summarize_findings(report):
    """Return each finding's type, with `!` if it is blocking, followed by its locations."""
    return [
        (
            finding["type"] + "!" * finding["blocking"],
            *(
                f"{location['path']}:{location['name']}"
                for location in (finding["place"], *finding["others"])
            ),
        )
        for finding in report["findings"]
    ]


def commit_on_branch(root, branch, start, files):
    """Create `branch` at `start`, commit `files` on it, and return the commit's hash."""
    git("switch", "--create", branch, start, cwd=root)
    commit(root, files)
    return git("rev-parse", "HEAD", cwd=root)
