import io
import json
import tarfile

import pytest
from inprocess import reproduce

from headtohead.data.prepared import Prepared
from headtohead.errors import UserError
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request
from headtohead.papers.stop_phrases import loaders as documents
from headtohead.pipeline.prepare import clean


def archive(path, members):
    with tarfile.open(path, "w:gz") as out:
        for name, text in members.items():
            info = tarfile.TarInfo(name)
            info.size = len(text.encode())
            out.addfile(info, io.BytesIO(text.encode()))
    return path


def prepared(folder, dataset):
    init(folder, "laptop", Request(datasets=[dataset], methods=["linear"]))
    outcome = reproduce(folder, "prepare")[f"{dataset}-linear-s1"]
    return Prepared(folder / "data/prepared" / dataset), outcome


def test_an_archive_writes_nothing_and_only_its_reviews_are_read(tmp_path):
    (tmp_path / "raw").mkdir()
    members = {"../escaped.txt": "x", "aclImdb/train/unsup/1_0.txt": "x"}
    members |= {"aclImdb/train/pos/1_9.txt": "Good.<br />", "aclImdb/test/neg/1_2.txt": "Bad."}
    corpus = documents.read_imdb(path := archive(tmp_path / "raw/imdb.tgz", members))
    assert corpus.rows.values.tolist() == [["train-pos-1", "Good.<br />", "pos"]]
    assert corpus.test.values.tolist() == [["test-neg-1", "Bad.", "neg"]]
    assert [one for one in tmp_path.rglob("*") if one.is_file()] == [path]


def test_yelp_is_sampled_down_and_keeps_its_text_as_published(tmp_path, monkeypatch):
    monkeypatch.setattr(documents, "PAPER_ROWS", 3)
    lines = '"5","A ""fine"" place,\\nreally"\n' * 5
    corpus = documents.read_yelp(archive(tmp_path / "y.tgz", {"y/train.csv": lines, "y/test.csv": lines}))
    assert (len(corpus.rows), len(corpus.test)) == (3, 3)
    assert corpus.rows.iloc[0].tolist()[1:] == ['A "fine" place,\\nreally', "5"]
    assert clean("a<br /><br />b\\n\\nc") == "a b c"


def test_amazon_is_not_run_until_the_users_copy_is_there(tmp_path, monkeypatch):
    monkeypatch.setenv("HEADTOHEAD_MIRROR", str(tmp_path))
    _, outcome = prepared(tmp_path / "w", "amazon")
    assert outcome.status == "not run" and "your own copy as amazon/dataset_en_train.json" in outcome.reason

    (copy := tmp_path / "amazon/dataset_en_train.json").parent.mkdir()
    for rows in (100, 200):
        reviews = [
            {"review_body": f"text {n}", "product_category": f"c{n % 20}", "language": "en"}
            for n in range(rows)
        ]
        reviews += [reviews[0] | {"product_category": "rare"}, reviews[0] | {"language": "de"}]
        copy.write_text("\n".join(map(json.dumps, reviews)))
        tested = [one | {"review_body": "from the test file"} for one in reviews[-32:]]
        copy.with_name("dataset_en_test.json").write_text(json.dumps(tested))
        reproduce(tmp_path / "w", "prepare")
        data = Prepared(tmp_path / "w/data/prepared/amazon")
        assert [split.rows for split in data.card.splits.values()] == [0.9 * rows, 0.1 * rows, 30]
        assert len(data.labels) == 20 and set(data.texts("test")) == {"from the test file"}

    copy.write_text('{"language": "en", "review_body": null}')
    with pytest.raises(UserError, match="line 1: a review needs `review_body`"):
        documents.read_amazon(copy)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({}, "one `product_category`"),
        ({"product_category": " "}, "is empty"),
        ({"review_body": "\ud83d"}, "surrogate"),
    ],
)
def test_an_amazon_file_that_cant_be_learned_from_is_refused(tmp_path, change, message):
    review = {"review_body": "text", "product_category": "toy", "language": "en"}
    (tmp_path / "a.json").write_text(json.dumps([review | change] * 30))
    with pytest.raises(UserError, match=message):
        documents.read_amazon(tmp_path / "a.json")


@pytest.mark.parametrize(
    ("dataset", "labels", "sizes"),
    [
        pytest.param("imdb", 2, [22_500, 2_500, 25_000], marks=pytest.mark.trial),
        ("limit", 2, [21_204, 2_355, 1_000]),
        ("yelp", 5, [3_600, 400, 1_000]),
        ("divorce-paddlenlp", 20, [12_940, 1_437, 1_611]),
    ],
)
def test_real_data_has_its_sizes_and_dev_repeats_no_training_text(tmp_path, mirror, dataset, labels, sizes):
    data, _ = prepared(tmp_path, dataset)
    assert (len(data.labels), [split.rows for split in data.card.splits.values()]) == (labels, sizes)
    assert not set(data.texts("train")) & set(data.texts("dev"))
