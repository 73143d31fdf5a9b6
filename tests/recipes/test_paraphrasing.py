from recipes.paraphrasing import Paraphraser, generate_conversions, read_helpers


def test_every_helper_has_names_and_queries():
    helpers = read_helpers()
    assert len(helpers) > 500
    assert all(all(helper.names) and all(helper.queries) for helper in helpers)


def test_paraphrases_replace_inflected_words_and_phrases():
    paraphraser = Paraphraser(seed=0)
    paraphrases = {paraphraser.paraphrase("removes the regular expression") for _ in range(500)}
    assert {"delete regex", "removes the regular expression"} <= paraphrases


def test_each_conversion_is_followed_by_its_inverse():
    forward, inverse = generate_conversions(["text to bytes", "bytes to text", "to string"])
    assert {"bytes to text", "text from bytes"} <= set(forward)
    assert {"text to bytes", "bytes from text"} <= set(inverse)
