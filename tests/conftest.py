import multiprocessing
import os
import shutil

import pytest
from hypothesis import HealthCheck, settings

from astvec.cli.main import main
from tests.support.command import CommandResult
from tests.support.files import write_files
from tests.support.toy_data import make_toy_rows

settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# With `ASTVEC_START_METHOD=spawn`, nothing forks, as on Windows and macOS. The variable also
# reaches astvec's own pool, in this process and in the commands that tests start.
if start_method := os.environ.get("ASTVEC_START_METHOD"):
    multiprocessing.set_start_method(start_method, force=True)


@pytest.fixture
def cli(capsys, tmp_path, monkeypatch):
    """Return a function that runs the command line in an empty directory."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        capsys.readouterr()
        status = main(list(map(str, arguments)))
        return CommandResult(status, *capsys.readouterr())

    return run


@pytest.fixture(autouse=True)
def cache_directory(tmp_path_factory, monkeypatch):
    directory = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("ASTVEC_CACHE", str(directory))
    yield directory
    shutil.rmtree(directory, ignore_errors=True)  # pytest would keep it until the session ends


@pytest.fixture(autouse=True)
def isolated_git_config(monkeypatch):
    """Isolate git from the global and system settings."""
    for setting in ("GLOBAL", "SYSTEM"):
        monkeypatch.setenv(f"GIT_CONFIG_{setting}", os.devnull)
    for role in ("AUTHOR", "COMMITTER"):
        monkeypatch.setenv(f"GIT_{role}_NAME", "astvec")
        monkeypatch.setenv(f"GIT_{role}_EMAIL", "tests@astvec.invalid")


@pytest.fixture(scope="session")
def toy_directory(tmp_path_factory):
    files = {f"{row['label']}/{row['id']}.py": row["code"] for row in make_toy_rows()}
    return write_files(tmp_path_factory.mktemp("toy"), files)


@pytest.fixture(scope="session")
def classifier(toy_directory, tmp_path_factory):
    """Return the directory of a classifier trained with default settings on the toy data."""
    directory = tmp_path_factory.mktemp("classifier")
    assert main(["train", "classifier", str(toy_directory), "-o", str(directory)]) == 0
    return directory


@pytest.fixture
def scan(cli, tmp_path):
    def run(files, *options):
        write_files(tmp_path, files)
        return cli(
            "clones",
            *(options if options and options[0][0] != "-" else (".", *options)),
            "--format",
            "json",
        ).json

    return run
