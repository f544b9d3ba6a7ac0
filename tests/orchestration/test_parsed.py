"""The cache gives DVC exactly what its own parser would."""

import pytest
from dvc.utils.serialize import YAMLFileCorruptedError, dumps_yaml, parse_yaml
from hypothesis import given
from hypothesis import strategies as st

from headtohead.orchestration import parsed
from headtohead.orchestration.graph import Staleness, read_graph
from headtohead.orchestration.parsed import parse_once

SCALARS = st.none() | st.booleans() | st.integers() | st.floats() | st.dates() | st.text("a1e:. 样😀\n")
KEYS = st.text("a1", min_size=1) | st.integers() | st.booleans()
VALUES = st.recursive(SCALARS, lambda inner: st.lists(inner) | st.dictionaries(KEYS, inner), max_leaves=5)


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    folder = tmp_path_factory.mktemp("parsed")
    (folder / ".headtohead").mkdir()
    return folder / "params.yaml"


@given(VALUES)
def test_each_reading_is_dvcs_own(path, value):
    text = dumps_yaml({"value": value})
    assert [repr(parse_once(text, path)) for _ in range(2)] == [repr(parse_yaml(text, path))] * 2


@pytest.mark.parametrize("damaged", ['{"format": 1, "te', '{"format": 1}', "[]", "null"])
def test_a_damaged_entry_is_replaced_and_bad_yaml_is_still_refused(path, damaged):
    parse_once("a: 1", path)
    (path.parent / ".headtohead/parsed/params.yaml.json").write_text(damaged)
    assert parse_once("a: 1", path) == {"a": 1}
    with pytest.raises(YAMLFileCorruptedError):
        parse_once("a: [1", path)


def test_dvc_parses_a_file_once_until_it_changes(workspace, monkeypatch, edit):
    names = []

    def noting(text, path, typ="safe"):
        names.append(path.rpartition("/")[2])
        return parse_yaml(text, path, typ)

    def stale():
        graph, staleness = read_graph(workspace), Staleness(workspace)
        return [name for name, one in graph.items() if one.kind == "thresholds" and staleness.of(one, graph)]

    monkeypatch.setattr(parsed, "parse_yaml", noting)
    assert stale() == []
    assert sorted(names) == ["dvc.lock", "dvc.yaml", "methods.yaml", "params.yaml"]
    edit(workspace / "methods.yaml", "steps: 100", "steps: 200")
    assert stale() == [f"thresholds@sample-cases-bert-thre-s{seed}" for seed in (1, 2)]
    assert names[4:] == ["methods.yaml"]
