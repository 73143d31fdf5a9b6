"""Reviewing files that git stores through a filter."""

import hashlib
import os

import pytest

import astvec
from astvec.sources.git_filters import FILTERED_MESSAGE
from tests.support.billing import EXPORT, TOTAL
from tests.support.repositories import change, commit, git, summarize_findings

ROT13 = "tr A-Za-z N-ZA-Mn-za-m"
CLONES = {"a.py": TOTAL, "b.py": TOTAL}


def commit_filtered_clones(root, clean_command):
    git("init")
    git("config", "filter.x.clean", clean_command)
    commit(root, {".gitattributes": "*.py filter=x\n"} | CLONES)


def format_lfs_pointer(text):
    digest = hashlib.sha256(text.encode()).hexdigest()
    return f"version https://git-lfs.github.com/spec/v1\noid sha256:{digest}\nsize {len(text)}\n"


@pytest.mark.parametrize("staged", [False, True])
@pytest.mark.parametrize("clean_command", ["base64", "gzip -n", ROT13])
def test_encrypted_files_block_only_for_a_new_copy(cli, tmp_path, clean_command, staged):
    commit_filtered_clones(tmp_path, clean_command)
    report = astvec.review(staged=staged)
    assert (report["summary"]["changed_files"], report["skipped"]) == (0, [])
    git("mv", "b.py", "moved.py")
    assert astvec.review(staged=staged)["findings"] == []
    change(tmp_path, {"new.py": TOTAL})
    git("add", "new.py")
    assert astvec.review(staged=staged)["summary"]["blocking"] == 1


@pytest.mark.parametrize("clean_command", ["base64", ROT13])
def test_edited_file_with_an_encrypted_base_is_named(cli, tmp_path, clean_command):
    commit_filtered_clones(tmp_path, clean_command)
    change(tmp_path, dict.fromkeys(CLONES, TOTAL + "limit = 1\n"))
    result = cli("review", "--fail-on-new")
    assert result.status == 0
    assert f"skipped b.py: {FILTERED_MESSAGE}" in result.out


def test_filter_that_strips_lines_does_not_hide_a_copy(cli, tmp_path):
    commit_filtered_clones(tmp_path, "grep -v secret")
    change(tmp_path, {"b.py": "secret = 1\n" + TOTAL + EXPORT + EXPORT})
    assert astvec.review()["summary"]["blocking"] == 1


def test_lfs_files_are_compared_by_content(cli, tmp_path):
    pointers = dict.fromkeys(CLONES, format_lfs_pointer(TOTAL))
    commit(tmp_path, {".gitattributes": "*.py filter=lfs\n"} | pointers)
    change(tmp_path, CLONES)
    assert astvec.review()["summary"]["changed_files"] == 0
    digest = hashlib.sha256(TOTAL.encode()).hexdigest()
    object_path = os.path.join(".git/lfs/objects", digest[:2], digest[2:4], digest)
    change(tmp_path, {object_path: TOTAL, "a.py": TOTAL + EXPORT, "b.py": TOTAL + EXPORT})
    ((finding_type, location, _),) = summarize_findings(astvec.review())
    assert finding_type == "copy!"
    assert "invoice_total" not in location
