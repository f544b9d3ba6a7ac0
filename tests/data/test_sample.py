import numpy as np
import pandas as pd
from hypothesis import given
from hypothesis import strategies as st

from headtohead.data import splits
from headtohead.data.prepared import to_marks
from headtohead.papers.case_factors import loaders as cail
from headtohead.papers.case_factors import sample


def test_the_sample_is_seeded_unbalanced_and_correlated(tmp_path):
    for folder in "ab":
        sample.write(tmp_path / folder / "documents.json")
    assert (tmp_path / "a/documents.json").read_bytes() == (tmp_path / "b/documents.json").read_bytes()
    labels = list(cail.read_labels(tmp_path / "a"))
    rows = cail.read_sentences(tmp_path / "a/documents.json", labels)
    marks = to_marks(rows["labels"].tolist(), labels)
    assert marks.sum(axis=0).max() > 10 * marks.sum(axis=0).min() > 0
    assert np.corrcoef(marks[:, labels.index("S4")], marks[:, labels.index("S5")])[0, 1] > 0.5
    assert (~marks.any(axis=1)).mean() > 0.5
    assert set("".join(rows["text"])) <= set(sample.alphabet())


@given(st.lists(st.integers(0, 60).map(str), min_size=1), st.integers(0, 99))
def test_splits_keep_groups_together_at_three_to_one_to_one(keys, seed):
    keys = pd.Series(keys)
    assigned = pd.Series(splits.split_exactly(keys.tolist(), seed))
    assert (assigned.groupby(keys).nunique() == 1).all()
    assert (
        keys[assigned == "dev"].nunique() == keys[assigned == "test"].nunique() == round(keys.nunique() / 5)
    )
    assert splits.split_exactly(keys.tolist()[::-1], seed)[::-1] == assigned.tolist()
