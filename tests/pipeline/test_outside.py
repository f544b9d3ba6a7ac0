"""Outside answers, a user's estimator and slices, from the settings to the report."""

import json
import shutil
from contextlib import chdir

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from inprocess import reproduce
from ruamel.yaml import YAML
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline
from sklearn.svm import LinearSVC
from tickets import questions, save, tickets, workspace_for

from headtohead.baselines.outside import estimator
from headtohead.baselines.outside.answers import matched
from headtohead.baselines.outside.recipes import recipe_for
from headtohead.baselines.outside.ties import Ties
from headtohead.data.intake import ReadOptions, read_file
from headtohead.errors import UserError
from headtohead.experiment.best import read_best
from headtohead.experiment.scaffold.create import add
from headtohead.experiment.scaffold.grids import Request
from headtohead.experiment.workspace import Workspace
from headtohead.files import read_jsonl
from headtohead.pipeline.unprepared import require_answers

MINE = """
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.naive_bayes import MultinomialNB
from sklearn.pipeline import make_pipeline

model = make_pipeline(CountVectorizer(), MultinomialNB())
"""


def against(folder, **values):
    yaml = YAML()
    methods = yaml.load(folder / "methods.yaml")
    with chdir(folder.parent):
        for name, value in values.items():
            methods["methods"][name] = {"baseline": "linear", "train": recipe_for(value, folder)}
    yaml.dump(methods, folder / "methods.yaml")
    add(folder, Request(methods=list(values)))


def by_method(outcomes):
    return {one.run.method: one for one in reversed(outcomes.values())}


def test_answers_and_estimators_stand_in_the_same_table(tmp_path, edit, run):
    rows = tickets(150, noise=0.3)
    file = save(
        tmp_path / "tickets.csv",
        [[*row, ("finance", "legal")[at % 2]] for at, row in enumerate(rows)],
        ("body", "topic", "desk"),
    )
    # In capitals and in another order. Of 100 rows, 10 are null and 9 have a label that the data lacks.
    answers = [
        [text, "" if at < 10 else "unsure" if at < 19 else label.upper()]
        for at, (text, label) in enumerate(rows[:100])
    ]
    save(tmp_path / "llm.csv", answers[::-1], ("text", "prediction"))
    (tmp_path / "my_tickets_model.py").write_text(MINE)
    folder = workspace_for(file, folds=2)
    edit(folder / "params.yaml", "source: file", "source: file\n    slices: [Desk]")
    against(folder, llm="llm.csv", mine="my_tickets_model:model", bare="sklearn.linear_model:RidgeClassifier")
    done, workspace = by_method(reproduce(folder, "report")), Workspace(folder)
    assert {one.status for one in done.values()} == {"done"}

    data = workspace.data(done["mine"].name)
    fitted = make_pipeline(CountVectorizer(), MultinomialNB())
    learnt = [*data.records("train"), *data.records("dev")]
    fitted.fit([row["text"] for row in learnt], [row["label"] for row in learnt])
    given = read_jsonl(workspace.results(done["mine"].name) / "predictions.jsonl")
    assert [one["label"] for one in given] == list(fitted.predict(list(data.texts("test"))))
    assert done["bare"].result.scores["accuracy"] > 50

    page = (workspace.reports / "index.html").read_text(encoding="utf-8")
    assert "answers 90 of 150 rows" in page
    assert read_best(workspace.reports).summary.startswith("Linear is the best of our models")
    assert [row["slices"] for row in data.records("all")][:2] == [{"desk": "finance"}, {"desk": "legal"}]
    assert "Accuracy by desk" in page
    assert "finance" in page
    # Git finds a word in every file that it would commit.
    assert run(folder, "git", "grep", "--untracked", "-l", "-e", "finance", ok=False) == ""

    (tmp_path / "llm.csv").unlink()
    after = by_method(reproduce(folder, "plan"))
    assert (after["llm"].status, after["mine"].status) == ("not run", "done")
    with pytest.raises(UserError, match=r"llm has no result: .*llm\.csv doesn't exist"):
        require_answers(Workspace(folder), after.values())


def test_a_bare_classifier_learns_several_labels(tmp_path):
    folder = workspace_for(save(tmp_path / "tickets.csv", tickets(120, several=True)))
    against(folder, svm="sklearn.svm:LinearSVC")
    assert by_method(reproduce(folder))["svm"].result.scores["micro_f1"] > 80


def test_an_estimator_learns_the_rows_that_our_linear_model_learns(tmp_path, monkeypatch):
    folder = workspace_for(save(tmp_path / "tickets.csv", tickets(120)))
    against(folder, svm="sklearn.svm:LinearSVC")
    learnt, fit = [], LinearSVC.fit
    monkeypatch.setattr(LinearSVC, "fit", lambda self, x, y: learnt.append(len(y)) or fit(self, x, y))
    result = by_method(reproduce(folder, "report"))["svm"].result
    splits = Workspace(folder).data("tickets-svm-s1").card.splits
    assert learnt == [splits["train"].rows + splits["dev"].rows]
    assert result.dev_scores == {}


def test_answers_may_give_the_numbers_of_a_hugging_face_files_classes(tmp_path):
    rows, names = tickets(60), ["shipping", "billing", "login"]
    numbers = [names.index(label) for _, label in rows]
    about = {"info": {"features": {"label": {"_type": "ClassLabel", "names": names}}}}
    table = pa.table({"text": [text for text, _ in rows], "label": numbers})
    pq.write_table(table.replace_schema_metadata({"huggingface": json.dumps(about)}), tmp_path / "a.parquet")
    old = save(tmp_path / "old.csv", zip(table["text"].to_pylist(), numbers, strict=True), ("text", "label"))
    folder = workspace_for(tmp_path / "a.parquet", against={"old": str(old)})
    assert by_method(reproduce(folder))["old"].result.scores["accuracy"] == 100


def test_a_column_of_the_file_itself_answers_questions(tmp_path):
    rows = [[*row, row[2]] for row in questions(60)]
    folder = workspace_for(save(tmp_path / "qa.csv", rows, ("context", "question", "answer", "old")))
    against(folder, old="qa.csv:old")
    assert by_method(reproduce(folder, "report"))["old"].result.scores["em"] == 100


@pytest.mark.parametrize(
    ("header", "rows", "words"),
    [
        (("id", "label"), [[0, "login"], [1, "login"]], "its ids start at 0"),
        (("id", "label"), [["x", "login"]], "answers none of your rows"),
        (("id", "label"), [[1, "login"], [31, "login"]], "answers row 31, and .* has only 30"),
        (("label",), [["login"]], "no ids, and no texts"),
        (("id", "label"), [[1, "LABEL_0"]], "none of its labels"),
    ],
)
def test_answers_that_cannot_be_matched_are_refused(tmp_path, header, rows, words):
    reading = read_file(save(tmp_path / "tickets.csv", tickets(30)), ReadOptions())
    with pytest.raises(UserError, match=words):
        matched(
            save(tmp_path / "answers.csv", rows, header),
            None,
            reading.records,
            reading.options,
            Ties(),
            reading.path,
        )


@pytest.mark.parametrize(
    ("value", "words"), [("gone.csv", "no file"), ("sklearn.svm:LinearSCV", "Did you mean")]
)
def test_a_mistaken_name_is_refused_at_once(tmp_path, value, words):
    with pytest.raises(UserError, match=words):
        recipe_for(value, tmp_path)


def numbered(rows):
    return [[number, *row] for number, row in enumerate(rows, 1)]


def right_answers(rows):
    return numbered([label] for _, label in rows)


@pytest.mark.parametrize("with_ids", [False, True], ids=["row numbers", "ids that an export renumbers"])
@pytest.mark.parametrize("has_ties", [True, False], ids=["this release", "an earlier release"])
def test_answers_stay_with_their_texts_when_rows_move(tmp_path, with_ids, has_ties):
    def export(rows):
        if with_ids:
            return save(tmp_path / "tickets.csv", numbered(rows), ("id", "body", "topic"))
        return save(tmp_path / "tickets.csv", rows)

    rows = tickets(60)
    save(tmp_path / "prod.csv", right_answers(rows), ("id", "prediction"))
    folder = workspace_for(export(rows))
    against(folder, prod="prod.csv")
    assert by_method(reproduce(folder))["prod"].result.scores["accuracy"] == 100
    (ties,) = (folder / "ties").iterdir()
    assert "Please" not in ties.read_text()
    if not has_ties:
        shutil.rmtree(folder / "ties")

    export([*tickets(20, start=100), *rows[:1], *rows[2:]])
    prod = by_method(reproduce(folder))["prod"]
    assert prod.result.scores["accuracy"] == 100
    workspace = Workspace(folder)
    given = read_jsonl(workspace.results(prod.name) / "predictions.jsonl")
    answered = [one["label"] is not None for one in given]
    assert answered == [
        [row["text"], row["label"]] in rows for row in workspace.data(prod.name).records("test")
    ]


def test_answers_stay_with_their_texts_when_their_file_is_renamed(tmp_path, edit):
    rows = tickets(60)
    save(tmp_path / "prod.csv", right_answers(rows), ("id", "prediction"))
    folder = workspace_for(save(tmp_path / "tickets.csv", rows))
    against(folder, prod="prod.csv")
    reproduce(folder)
    save(tmp_path / "tickets.csv", sorted(rows))
    (tmp_path / "prod.csv").rename(tmp_path / "march.csv")
    edit(folder / "methods.yaml", "prod.csv", "march.csv")
    assert by_method(reproduce(folder))["prod"].result.scores["accuracy"] == 100


@pytest.mark.parametrize("deleted", [0, 120])
def test_answers_that_have_slipped_by_a_row_are_refused_even_without_ties(tmp_path, deleted):
    rows = tickets(201)
    answers = save(tmp_path / "prod.csv", right_answers(rows[:200]), ("id", "prediction"))
    reading = read_file(save(tmp_path / "a.csv", rows[:deleted] + rows[deleted + 1 :]), ReadOptions())
    with pytest.raises(UserError, match="rows were deleted or added after it was made"):
        matched(answers, None, reading.records, reading.options, Ties())


def test_changed_answers_are_taken_only_while_the_rows_have_not_moved(tmp_path):
    def match(rows, answered, ties):
        reading = read_file(save(tmp_path / "tickets.csv", rows), ReadOptions())
        answers = save(tmp_path / "prod.csv", right_answers(answered), ("id", "prediction"))
        return matched(answers, None, reading.records, reading.options, ties)

    rows = tickets(40)
    ties = match(rows[:30], rows[:30], Ties()).ties
    assert [one["label"] for one in match(rows, rows, ties).predictions] == [label for _, label in rows]
    edited = [["Another text", "login"], *rows[1:30]]
    assert match(edited, rows[:30], ties).predictions[0]["label"] is None
    with pytest.raises(UserError, match="unclear which rows it answers"):
        match(rows[1:], rows, ties)


def test_the_ids_of_a_ready_made_split_are_those_of_its_test_file(tmp_path):
    tested = tickets(20, start=100)
    save(tmp_path / "prod.csv", right_answers(tested), ("id", "prediction"))
    folder = workspace_for(save(tmp_path / "a.csv", tickets(60)), test=save(tmp_path / "test.csv", tested))
    against(folder, prod="prod.csv")
    reproduce(folder)
    save(tmp_path / "test.csv", tested[1:])
    assert by_method(reproduce(folder))["prod"].result.scores["accuracy"] == 100


def test_a_few_renumbered_rows_are_refused_where_the_answers_have_texts(tmp_path):
    rows, header = tickets(100), ("id", "text", "label")
    reading = read_file(save(tmp_path / "a.csv", numbered(rows[:92] + rows[93:]), header), ReadOptions())
    answers = save(tmp_path / "prod.csv", numbered(rows), header)
    with pytest.raises(UserError, match="texts of other gold rows"):
        matched(answers, None, reading.records, reading.options, Ties())


class TakesOnlyNumbers(MultinomialNB):
    """As XGBoost does."""

    def fit(self, terms, labels):
        if sorted(set(labels)) != list(range(len(set(labels)))):
            raise ValueError("Invalid classes inferred from unique values of `y`.")
        return super().fit(terms, labels)


def test_a_classifier_gets_the_labels_as_names_or_else_as_numbers():
    texts, labels = zip(*tickets(60), strict=True)
    for classifier in (TakesOnlyNumbers(), LinearSVC(class_weight={"login": 2})):
        predict = estimator._fit_one_label(estimator._on_tfidf(classifier, 60), texts, np.array(labels))
        assert list(predict(["a refund", "my parcel"])) == ["billing", "shipping"]


@pytest.mark.parametrize("several", [False, True])
def test_a_classifier_that_takes_no_sparse_input_is_fitted(tmp_path, several):
    folder = workspace_for(save(tmp_path / "tickets.csv", tickets(120, several=several)))
    against(folder, bayes="sklearn.naive_bayes:GaussianNB")
    assert by_method(reproduce(folder))["bayes"].result.scores["macro_f1"] > 70


def test_a_bare_classifier_tells_words_apart_by_their_vowel_signs():
    model = estimator._on_tfidf(LinearSVC(), 2).fit(["यह दिल है", "यह दाल है"], ["heart", "lentils"])
    assert list(model.predict(["दाल", "दिल"])) == ["lentils", "heart"]
