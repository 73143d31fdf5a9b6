"""Tests of the on-disk cache, alone and as `astvec search` uses it."""

import shutil
from dataclasses import replace
from functools import partial

import pytest

import astvec
from astvec.index import records
from astvec.index.cache import Cache
from tests.support.files import write_files
from tests.support.search import (
    EDIT_DISTANCE_CODE,
    EDIT_DISTANCE_LOCATION,
    copy_sample_project,
    search_project,
)


@pytest.fixture
def search(cli, tmp_path):
    """Return a function that searches the sample project."""
    copy_sample_project(tmp_path)
    return partial(search_project, cli)


def test_cache_evicts_least_recently_used_entries(tmp_path):
    keys = [b"key-%4d" % hour for hour in range(30)]
    for hour, key in enumerate(keys):
        cache = Cache(tmp_path, max_bytes=100_000)
        cache._hour = hour
        cache.get(keys[0])
        cache.put(key, bytes(10_000))
        cache.close()
    retained_keys = {key for key in keys if Cache(tmp_path).get(key)}
    assert len(retained_keys) < 10
    assert {keys[0], keys[-1]} < retained_keys


def test_concurrent_connections_share_entries(tmp_path):
    first_cache, second_cache = Cache(tmp_path), Cache(tmp_path)
    for cache, key in ((first_cache, b"first"), (second_cache, b"second")):
        cache.put(b"shared", b"value")
        cache.put(key, key)
    first_cache.close()
    assert second_cache.get(b"first") == b"first"
    second_cache.close()
    assert Cache(tmp_path).get(b"shared") == b"value"
    assert Cache(tmp_path).get(b"second") == b"second"


def test_second_run_parses_only_changed_files(search, tmp_path, monkeypatch, classifier):
    query = "src/billing/quotes.py:5"
    load_sources = records.load_sources
    parsed_paths = []

    def record_paths(entries):
        parsed_paths.extend(entry.path for entry in entries if "quotes" not in entry.path)
        return load_sources(entries)

    initial_hits = search(query)
    monkeypatch.setattr(records, "load_sources", record_paths)
    assert search(query) == initial_hits
    assert parsed_paths == []

    write_files(tmp_path, {"src/billing/invoices.py": "def other(): pass"})
    updated_hits = search(query)
    assert parsed_paths == ["src/billing/invoices.py"]
    assert initial_hits != updated_hits == search("--no-cache", query)

    classifier_hits = search("--model", classifier, query)
    assert updated_hits != classifier_hits == search("--model", classifier, "--no-cache", query)


@pytest.mark.parametrize("corruption", ["not a database", "modified value", "not a directory"])
def test_corrupt_cache_does_not_change_results(search, cache_directory, corruption):
    expected = search(EDIT_DISTANCE_LOCATION)
    (database,) = cache_directory.iterdir()
    if corruption == "not a database":
        database.write_bytes(b"not a database" * 100)
    elif corruption == "modified value":
        database.write_bytes(database.read_bytes().replace(b"_spelling", b"_spilling"))
    else:
        shutil.rmtree(cache_directory)
        cache_directory.write_text("")
    assert search(EDIT_DISTANCE_LOCATION) == expected
    assert search(EDIT_DISTANCE_LOCATION) == expected  # reads what the previous run wrote


def test_unusable_cache_warns_once(cli, tmp_path, monkeypatch):
    write_files(tmp_path, {"a.js": EDIT_DISTANCE_CODE, "file": ""})
    monkeypatch.setenv("ASTVEC_CACHE", str(tmp_path / "file"))
    assert cli("clones", tmp_path / "a.js").err.count("without the cache") == 1


@pytest.mark.usefixtures("search")
def test_unsaved_models_do_not_share_cache_entries():
    bundled = astvec.load().saved
    hits_by_sign = {}
    for sign in (1, -1):
        weights = {name: sign * weight for name, weight in bundled.encoder.weights.items()}
        model = astvec.Model(replace(bundled, encoder=replace(bundled.encoder, weights=weights)))
        hits = hits_by_sign[sign] = astvec.search(EDIT_DISTANCE_CODE, ["src"], model=model)
        assert hits == astvec.search(EDIT_DISTANCE_CODE, ["src"], model=model, cache=False)
    assert hits_by_sign[1] != hits_by_sign[-1]
