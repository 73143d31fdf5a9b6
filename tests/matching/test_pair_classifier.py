"""The pair classifier and its features."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from astvec.index.builder import build_index
from astvec.index.cache import Cache
from astvec.matching.declarations import describe_declarations
from astvec.matching.near_miss import create_near_miss_scorer
from astvec.matching.pair_classifier import classify_functions, load_pair_classifier
from astvec.matching.pair_features import compute_pair_features
from astvec.matching.regions import Regions
from astvec.matching.token_sets import KEY_COUNT, TokenSets
from astvec.sources.source_file import SourceEntry
from astvec.syntax.fragments import FragmentKind
from astvec.utils.arrays import Ragged, compute_offsets
from tests.support.helpers import CLAMP_FUNCTIONS, IS_RECORD
from tests.support.samples import FIXTURES, SAMPLES


def index_functions(files):
    entries = [SourceEntry(path, data=code.encode()) for path, code in files.items()]
    index = build_index(entries, Cache(None), jobs=1)
    function_ids = np.flatnonzero(index.fragments.kind == FragmentKind.FUNCTION)
    return index, create_near_miss_scorer(index), function_ids


@pytest.mark.parametrize("language", SAMPLES)
def test_prediction_is_symmetric_and_independent_of_its_batch(language):
    files = {f"{name}{FIXTURES[language].suffix}": SAMPLES[language] for name in "ab"}
    index, scorer, function_ids = index_functions(files)
    left, right = np.random.default_rng(0).choice(function_ids, (2, 20))
    expected = np.array(classify_functions(index, scorer, left, right))
    np.testing.assert_allclose(classify_functions(index, scorer, right, left), expected, atol=1e-3)
    single = classify_functions(index, scorer, left[3:4], right[3:4])
    np.testing.assert_array_equal(single, expected[:, 3:4])


def test_modifier_at_the_end_of_the_previous_file_does_not_count():
    index, _, ids = index_functions({"a.js": "module.exports = exports", "b.js": IS_RECORD})
    assert not describe_declarations(index, ids).has_export_keyword.item()


@pytest.mark.parametrize(
    ("feature", "files"),
    [
        ("one_is_async", {"a.py": "def f(x):\n return g(x)", "b.py": "async def f(x):\n return await g(x)"}),
        ("one_calls_other", {"a.py": "def f(x):\n return x + 1", "b.py": "def g(x):\n return f(x)"}),
        ("both_for_platform", dict.fromkeys(("a_unix.go", "a_windows.go"), CLAMP_FUNCTIONS["go"])),
        ("shared_function_count", dict.fromkeys(("a.py", "b.py"), "def f(x):\n return x\ndef g(x):\n return -x")),
        ("both_is_standalone", dict.fromkeys(("scripts/a.py", "scripts/b.py"), CLAMP_FUNCTIONS["py"])),
        ("max_directory_distance", dict.fromkeys(("a.py", "lib/b.py"), CLAMP_FUNCTIONS["py"])),
        ("both_uses_self", dict.fromkeys(("a.py", "b.py"), "class A:\n def f(self):\n  return self.x")),
        ("both_is_override", dict.fromkeys(("a.kt", "b.kt"), "class A : B {\n override fun f(): Int {\n return 1\n }\n}")),
        ("both_is_constructor", dict.fromkeys(("a.java", "b.java"), "class A {\n int x, y, z;\n A(int n) {\n x = n + 1;\n y = n + 2;\n z = n + 3;\n }\n}")),
        ("shared_file_variables", dict.fromkeys(("a.js", "b.js"), "let timer;\nfunction stop() { clear(timer); }")),
    ],
)  # fmt: skip
def test_feature_is_set_only_for_its_relation(feature, files):
    for case, expected in (
        (files, True),
        (dict.fromkeys(("a.py", "b.py"), CLAMP_FUNCTIONS["py"]), False),
    ):
        index, scorer, ids = index_functions(case)
        left, right = (Regions.from_fragments(index, side) for side in (ids[:1], ids[-1:]))
        assert bool(compute_pair_features(index, scorer, left, right).columns[feature]) == expected


def test_sync_and_async_variants_are_not_equivalent():
    code = "def load(self, key):\n    value = self.get(key)\n    if value is None:\n        raise KeyError(key)\n    return value\n"
    variant = "async " + code.replace("load", "aload").replace("self.get", "await self.aget")
    index, scorer, ids = index_functions({"a.py": code + variant})
    equivalence, merge = classify_functions(index, scorer, ids[:1], ids[1:])
    classifier = load_pair_classifier()
    assert equivalence < classifier.min_listed_copy_equivalence
    assert merge < classifier.min_merge


@given(st.lists(st.sets(st.integers(0, KEY_COUNT - 1), max_size=6), min_size=1), st.data())
def test_intersection_of_token_sets_equals_that_of_python_sets(key_sets, data):
    rows = st.integers(0, len(key_sets) - 1)
    pairs = data.draw(st.lists(st.tuples(rows, rows), min_size=1))
    offsets = compute_offsets(np.array(list(map(len, key_sets))))
    keys = Ragged(offsets, np.array([*sorted(key_set) for key_set in key_sets], np.intp))
    shared_keys = TokenSets(keys).intersect(np.array(pairs).T)
    for row, (left, right) in enumerate(pairs):
        assert set(shared_keys[row].tolist()) == key_sets[left] & key_sets[right]
