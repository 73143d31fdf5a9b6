"""Reviewing a merge, in which code is old if any parent had it."""

import random
import shutil
from pathlib import Path

import pytest

from tests.support.billing import EXPORT, NOTICES, STEPS, TOTAL, with_steps
from tests.support.repositories import change, commit, commit_on_branch, git

FUNCTIONS = [TOTAL, NOTICES, EXPORT]
CONSTANTS = "".join(f"LIMIT_{index} = {index}\n" for index in range(8))


@pytest.mark.parametrize("options", [[], ["--staged"]])
def test_file_that_both_sides_edit_blocks_only_for_the_merge(list_blocked_paths, tmp_path, options):
    commit(tmp_path, {"a.py": TOTAL + EXPORT, "b.py": CONSTANTS})
    commit_on_branch(tmp_path, "side", "main", {"b.py": CONSTANTS + TOTAL})
    commit_on_branch(tmp_path, "work", "main", {"b.py": "import os\n" + CONSTANTS})
    git("merge", "--no-commit", "side")
    assert list_blocked_paths(*options) == []
    change(tmp_path, {"b.py": Path("b.py").read_text() + EXPORT})
    git("add", "b.py")
    assert list_blocked_paths(*options) == ["b.py"]


def test_incoming_edit_of_a_function_is_not_reported(cli, tmp_path):
    commit(tmp_path, {"a.py": TOTAL, "b.py": TOTAL, "c.py": with_steps(NOTICES)})
    edits = {"a.py": TOTAL.replace(">= 20", "> 20"), "b.py": with_steps(TOTAL, STEPS)}
    commit_on_branch(tmp_path, "side", "main", edits)
    commit_on_branch(tmp_path, "work", "main", {})
    assert cli("review", "--since", "main", "--format", "json").json["findings"] == []
    git("merge", "--no-commit", "side")
    assert cli("review", "--format", "json").json["findings"] == []


def test_function_that_one_parent_deleted_is_old(list_blocked_paths, tmp_path):
    commit(tmp_path, {"a.py": TOTAL, "b.py": TOTAL})
    commit_on_branch(tmp_path, "side", "main", {})
    commit_on_branch(tmp_path, "work", "main", {"b.py": None})
    git("merge", "--no-commit", "side")
    git("checkout", "side", "--", "b.py")
    assert list_blocked_paths("--staged") == []


def test_unrelated_history_is_old_in_its_new_directory(list_blocked_paths, tmp_path):
    commit(tmp_path, {"a.py": TOTAL})
    git("switch", "--orphan", "library")
    commit(tmp_path, {"a.py": TOTAL, "b.py": EXPORT, "c.py": EXPORT})
    git("switch", "main")
    git("merge", "--no-commit", "--allow-unrelated-histories", "--strategy=ours", "library")
    git("read-tree", "--prefix=library/", "-u", "library")
    assert list_blocked_paths("--staged") == []
    change(tmp_path, {"d.py": EXPORT})
    assert len(list_blocked_paths()) == 1


def test_since_accounts_for_a_merge_in_progress(list_blocked_paths, tmp_path):
    commit(tmp_path, {"a.py": TOTAL + EXPORT})
    commit_on_branch(tmp_path, "upstream", "main", {"b.py": TOTAL})
    commit_on_branch(tmp_path, "work", "main", {"c.py": EXPORT})
    git("merge", "--no-commit", "upstream")
    assert list_blocked_paths("--since", "upstream") == ["c.py"]


class RandomHistory:
    """A project as a model: each instance of a function has an ID, a text and a path."""

    def __init__(self, root, seed):
        self.root, self.random = root, random.Random(seed)
        self.instances = {
            instance_id: (text, f"src/{instance_id}.py")
            for instance_id, text in enumerate(FUNCTIONS)
        }
        self.next_id = len(FUNCTIONS)

    def choose_path(self):
        return f"src/{self.random.choice(['', 'core/'])}{self.random.choice('abcdef')}.py"

    def add_copy(self):
        text, _ = self.random.choice(list(self.instances.values()))
        self.instances[self.next_id] = (text, self.choose_path())
        self.next_id += 1

    def move_code(self):
        """Rename a file, or move one function to another file."""
        moved_id = self.random.choice(list(self.instances))
        old_path, new_path = self.instances[moved_id][1], self.choose_path()
        is_rename = self.random.random() < 0.5
        for instance_id, (text, path) in self.instances.items():
            if instance_id == moved_id or (is_rename and path == old_path):
                self.instances[instance_id] = (text, new_path)

    def stage_change(self, copy_probability):
        """Stage random moves and perhaps a copy, and return whether there is one."""
        for _ in range(self.random.randrange(3)):
            self.move_code()
        if has_copy := self.random.random() < copy_probability:
            self.add_copy()
        files = {}
        for text, path in self.instances.values():
            files[path] = f"{files.get(path, '')}{text}\n\n"
        shutil.rmtree(self.root / "src", ignore_errors=True)
        change(self.root, files)
        git("add", "--all")
        return has_copy


@pytest.mark.parametrize("seed", range(12))
def test_gate_blocks_exactly_the_commits_that_add_a_copy(list_blocked_paths, tmp_path, seed):
    history = RandomHistory(tmp_path, seed)

    def check_and_commit(copy_probability):
        has_copy = history.stage_change(copy_probability)
        assert bool(list_blocked_paths("--staged")) == has_copy
        git("commit", "--allow-empty", "--message", "Change")
        return git("rev-parse", "HEAD")

    git("init")
    history.stage_change(copy_probability=0)
    git("commit", "--message", "Start")
    snapshots = {git("rev-parse", "HEAD"): dict(history.instances)}
    for _ in range(2):
        heads = []
        for _ in range(history.random.choice([2, 2, 3])):
            start = history.random.choice([name for name in snapshots if name not in heads])
            git("switch", "--detach", start)
            history.instances = dict(snapshots[start])
            heads.append(check_and_commit(copy_probability=0.6))
            snapshots[heads[-1]] = dict(history.instances)
        git("merge", "--no-ff", "--no-commit", "--strategy=ours", *heads[:-1])
        # The resolution keeps every instance, at the path that one of the parents has for it.
        for head in history.random.sample(heads, len(heads)):
            history.instances |= snapshots[head]
        merge = check_and_commit(copy_probability=0.4)
        snapshots[merge] = dict(history.instances)
