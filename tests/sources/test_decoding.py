"""Tests of decoding source files."""

import pytest

from astvec.errors import SourceError
from astvec.sources.decoding import decode_text
from tests.support.files import write_files

RUSSIAN_SOURCE = """\
# Вычисляет общую сумму заказа с учётом скидки и налога.
def посчитать_сумму(товары, скидка):
    # Если список товаров пуст, сообщаем об ошибке.
    if not товары:
        raise ValueError("Список товаров не должен быть пустым")
    return sum(товар.цена for товар in товары) * (1 - скидка)
"""  # noqa: RUF001
JAPANESE_SOURCE = """\
# 注文の合計金額を、割引と税金を含めて計算します。
def 合計を計算する(商品一覧, 割引):
    # 商品の一覧が空の場合は、エラーを知らせます。
    if not 商品一覧:
        raise ValueError("商品の一覧を空にすることはできません")
    return sum(商品.価格 for 商品 in 商品一覧) * (1 - 割引)
"""
ENCODED_SOURCES = [
    pytest.param(RUSSIAN_SOURCE, "windows-1251", id="windows-1251"),
    pytest.param(JAPANESE_SOURCE, "euc-jp", id="euc-jp"),
]


@pytest.mark.parametrize(("text", "encoding"), ENCODED_SOURCES)
def test_legacy_encoding_is_detected(text, encoding):
    assert decode_text(text.encode(encoding)) == text


@pytest.mark.parametrize(("text", "encoding"), ENCODED_SOURCES)
def test_legacy_encoded_file_is_exact_clone_of_utf_8_file(cli, tmp_path, text, encoding):
    write_files(tmp_path, {"legacy.py": text.encode(encoding), "unicode.py": text})
    (group,) = cli("clones", ".", "--min-lines", 3, "--format", "json").json["groups"]
    assert group["kind"] == "exact"
    assert all(f"def {member['name']}(" in text for member in group["members"])


def test_binary_data_is_rejected():
    with pytest.raises(SourceError, match="binary data"):
        decode_text(bytes(range(256)) * 4)
