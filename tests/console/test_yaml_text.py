"""PyYAML's own loader and dumper are the oracle."""

import random

import pytest
import yaml

from console import yaml_text

SCALARS = [None, True, False, 0, 1, 1.0, 1e30, "", " ", "~", "null", "0010", "NO", "1.0", "2026-01-31", "=", "a: b"]
SCALARS += ["- x", "#", "'\"", "Köln", "two\nlines\n", "\ttab", "*", "!x", "\x85", "long text " * 20, "😀"]


def random_data(chance, depth=3):
    size = chance.randrange(4)
    if not depth or chance.random() < 0.3:
        return chance.choice(SCALARS)
    if chance.random() < 0.5:
        return [random_data(chance, depth - 1) for _ in range(size)]
    return {str(chance.choice(SCALARS)): random_data(chance, depth - 1) for _ in range(size)}


def test_data_is_written_and_read_as_pyyaml_would():
    chance = random.Random(1)
    for _ in range(300):
        data = {"top": random_data(chance)}
        text = yaml.dump(data, Dumper=yaml.CSafeDumper, sort_keys=False, allow_unicode=True, width=120)
        assert yaml_text.written(data) == text
        for spelled in (text, yaml.safe_dump(data, default_flow_style=True)):
            assert yaml_text.read(spelled.encode()) == yaml.load(spelled, yaml_text._TextLoader)


@pytest.mark.parametrize(
    ("text", "data"),
    [
        ("", None),
        ("a:\nb: ~\nc: 'null'\nd: 0010", {"a": None, "b": None, "c": "null", "d": "0010"}),
        ("a: &x {b: 1}\nc: {<<: *x, d: 2}", {"a": {"b": "1"}, "c": {"b": "1", "d": "2"}}),
        ("a: {<<: {b: 1}}", {"a": {"b": "1"}}),
        ("a: !!int 7", {"a": 7}),
    ],
)
def test_nulls_anchors_merges_and_tags_mean_what_yaml_says(text, data):
    assert yaml_text.read(text.encode()) == data
