"""Text models that astvec is compared with."""

lazy from sklearn.feature_extraction.text import TfidfVectorizer

from astvec.features.subtokens import split_subtokens

MINILM_MODEL = "sentence-transformers/all-MiniLM-L6-v2"


def create_subtoken_vectorizer() -> TfidfVectorizer:
    """Return a TF-IDF vectorizer over the subtokens of identifiers and words."""
    return TfidfVectorizer(analyzer=_split_text, sublinear_tf=True)


def _split_text(text: str) -> list[str]:
    return [subtoken for word in text.split() for subtoken in split_subtokens(word)]
