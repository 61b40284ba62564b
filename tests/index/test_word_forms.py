import pytest

from deixis.index import tables
from deixis.index.word_forms import MappedWordForms, by_lower_case


@pytest.mark.parametrize("forms", [["USA", "New York", "café", "iPhone", "Łódź"], []])
def test_the_mapped_forms_are_those_of_the_table(tmp_path, forms):
    tables.write_table({"form": tables.texts(sorted(forms))}, tmp_path / "casing.parquet", sorted_by="form")
    MappedWordForms.derive(tmp_path / "casing.parquet", tmp_path)
    mapped = MappedWordForms(tmp_path)
    assert dict(mapped) == by_lower_case(forms)
    assert [mapped.get(word) for word in ("USA", "york", "")] == [None] * 3
