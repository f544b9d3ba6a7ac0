from hypothesis import example, given
from hypothesis import strategies as st
from mlflow.entities import Metric
from mlflow.utils.validation import _validate_batch_log_data

from headtohead.report.tracking.entries import label_keys


def test_a_key_keeps_the_code_and_the_name():
    keys = label_keys({"DV1": "婚后有子女", "LN2": "借款金额（x万元）", "pos": "pos"})
    assert keys == {"DV1": "DV1 婚后有子女", "LN2": "LN2 借款金额_x万元_", "pos": "pos"}


@given(st.lists(st.text(max_size=300) | st.text("aA_%/. ", max_size=3), unique=True))
@example(["50%", "50?", "50_", "..", "/", "", " ", "a", "A", "x" * 300, "x" * 301])
def test_any_labels_get_distinct_names_that_mlflow_takes(labels):
    keys = label_keys({label: label for label in labels})
    assert len({key.casefold() for key in keys.values()}) == len(labels)
    _validate_batch_log_data([Metric(f"per_label_f1/{key}", 1.0, 0, 0) for key in keys.values()], [], [])
