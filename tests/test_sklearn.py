"""Tests of the scikit-learn estimators."""

import numpy as np
import pandas
import pytest
from sklearn.compose import ColumnTransformer
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MultiLabelBinarizer
from sklearn.utils import get_tags

import astvec
from astvec.sklearn import CodeClassifier, CodeEncoder
from tests.support.toy_data import make_multilabel_examples, make_toy_rows

ROWS = make_toy_rows(12)
SOURCES = [row["code"] for row in ROWS]
LABELS = [row["label"] for row in ROWS]
FRAME = pandas.DataFrame({"code": SOURCES, "label": LABELS})


def test_encoder_works_in_pipeline_and_grid_search():
    pipeline = make_pipeline(CodeEncoder("python"), LogisticRegression())
    search = GridSearchCV(pipeline, {"logisticregression__alpha": [1, 0.01]}, cv=2)
    assert search.fit(SOURCES, LABELS).best_score_ > 0.9


def test_classifier_works_in_grid_search_with_integer_labels():
    labels = np.unique(LABELS, return_inverse=True)[1] * 7 - 3  # negative and not consecutive
    estimator = CodeClassifier("python", epochs=8)
    search = GridSearchCV(estimator, {"start": ["bundled", "xastnn"]}, cv=2)
    assert (search.fit(SOURCES, labels).predict(SOURCES) == labels).mean() > 0.9


def test_encoder_accepts_single_column_frame():
    transformer = ColumnTransformer([("code", CodeEncoder("python"), ["code"])])
    expected = CodeEncoder("python").fit_transform(SOURCES)
    np.testing.assert_allclose(transformer.fit_transform(FRAME), expected)


def test_classifier_accepts_single_column_frame():
    estimator = CodeClassifier("python", epochs=3).fit(FRAME[["code"]], FRAME[["label"]])
    assert estimator.score(FRAME[["code"]], LABELS) > 0.9
    input_tags = get_tags(estimator).input_tags
    assert input_tags.string and not input_tags.two_d_array


def test_encoder_rejects_frame_with_several_columns():
    with pytest.raises(astvec.AstvecError, match="column"):
        CodeEncoder("python").fit_transform(FRAME)


def test_fitted_classifier_saves_model_directory(tmp_path):
    estimator = CodeClassifier("python", epochs=2, class_weight="balanced").fit(SOURCES, LABELS)
    estimator.save(tmp_path)
    model = astvec.load(tmp_path)
    assert np.array_equal(model.probabilities(SOURCES), estimator.predict_proba(SOURCES))
    assert model.saved.training["settings"]["class_weight"] == "balanced"


def test_classifier_predicts_indicator_matrix():
    sources, labels = make_multilabel_examples(range(80))
    classes = ["sorting", "unused", "adding", "opening"]
    indicators = MultiLabelBinarizer(classes=classes).fit_transform(labels)
    estimator = CodeClassifier("python", epochs=4).fit(sources, indicators)
    assert estimator.score(sources, indicators) > 0.9


def test_classifier_rejects_continuous_target():
    with pytest.raises(ValueError, match="no regression"):
        CodeClassifier("python").fit(SOURCES, [0.5, 1.5] * 30)
