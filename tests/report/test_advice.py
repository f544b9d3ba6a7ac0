"""What the report tells its reader to do, and the tables that say where."""

from collections import Counter

import pytest

from headtohead.experiment.best import Best
from headtohead.files import read_jsonl, write_json, write_jsonl
from headtohead.report.advice import advise, warnings
from headtohead.report.labels import confusions_table
from headtohead.report.slices import slice_tables
from headtohead.report.summary import summarise
from headtohead.report.terms import Glossary, about
from headtohead.report.tracking.entries import entries
from headtohead.report.tracking.overview import overview


def test_a_much_cheaper_model_comes_first_only_if_it_is_equivalent(staged):
    staged.seconds = lambda run: {"bert-lstm": 10}.get(run.method, 600)
    staged.add(seeds={"bert-thre": 3, "bert-lstm": 3}).finish()
    summary = summarise(staged.save())
    first = summary.ranked("mine")[0]
    assert first.method == "bert-thre"
    assert advise(summary, "mine", None).use is first

    staged.params["margin"] = 30
    advice = advise(summarise(staged.save()), "mine", None)
    assert advice.use.method == "bert-lstm"
    assert advice.why == f"as good as {first.title}, and 60 times as fast to train"
    assert advice.claims[0].comparison.difference == pytest.approx(advice.use.main.mean - first.main.mean)
    assert advice.command == "headtohead predict models/mine-bert-lstm-s1 FILE"


def test_the_first_screen_allows_for_the_pick(staged):
    summary = summarise(staged.add(seeds={"bert-thre": 1}).finish().save())
    use = summary.ranked("mine")[0]
    picked = {"dataset": "mine", "method": use.method, "fingerprint": use.results[0].fingerprint}
    best = Best(summary="", test_score=use.main.mean, expected_score=use.main.mean - 2, **picked)
    write_json(staged.reports / "best.json", best.model_dump())
    html = staged.report()
    assert f"<b>{best.expected_score:.1f}</b>" in html and "2.0 off for having been picked" in html


def predictions(staged, run):
    return staged.root / "results" / run / "predictions.jsonl"


def test_beating_a_collapsed_baseline_is_not_shown_as_better(staged):
    path = predictions(staged.add(seeds={"linear": 1, "bert-thre": 3}).finish(), "mine-linear-s1")
    write_jsonl(path, [row | {"labels": ["A"]} for row in read_jsonl(path)])
    html = staged.report()
    assert "The baseline failed</b>: Linear" in html and 'class="tag verdict baseline-failed"' in html
    assert 'class="tag verdict better"' not in html
    assert staged.rows("verdicts.csv")[0]["baseline_failed"] == "true"


def test_rows_with_no_answer_are_left_out_and_counted(staged):
    path = predictions(staged.add(seeds={"linear": 1, "bert-thre": 2}).finish(), "mine-linear-s1")
    write_jsonl(path, [row | {"labels": None} if n >= 50 else row for n, row in enumerate(read_jsonl(path))])
    html = staged.report()
    assert "compared on the 50 rows that both answer." in html and "Linear: answers 50 of 120 rows." in html
    assert staged.rows("verdicts.csv")[0]["rows"] == "50"
    assert sum(int(row["Rows"]) for row in staged.rows("tables/slices-mine-length.csv")) == 50
    assert "compared on the 50 rows" in "".join(overview(summarise(staged.save())))


def test_review_confusions_and_slices_agree_with_the_predictions(staged):
    staged.text = "=句子"
    staged.add(seeds={"linear": 1, "bert-thre": 1}).finish().report()
    records = list(read_jsonl(staged.root / "data" / "prepared" / "mine" / "test.jsonl"))
    given = {row["id"]: row["labels"] for row in read_jsonl(predictions(staged, "mine-bert-thre-s1"))}

    review = staged.rows("review.csv")
    assert list(review[0]) == ["id", "text", "label", "suggested", "score"]
    wrong = {one["id"]: ", ".join(given[one["id"]]) for one in records if one["labels"] != given[one["id"]]}
    assert {row["id"]: row["suggested"] for row in review} == wrong
    assert all(row["text"].startswith("'=") for row in review)
    scores = [float(row["score"]) for row in review]
    assert scores == sorted(scores, reverse=True)

    summary = summarise(staged.save())
    use, rival = summary.ranked("mine")
    given = {row["id"]: set(row["labels"]) for row in read_jsonl(predictions(staged, "mine-linear-s1"))}
    mixed = Counter(
        (missed, extra)
        for one in records
        for missed in set(one["labels"]) - given[one["id"]]
        for extra in given[one["id"]] - set(one["labels"])
    )
    rows = confusions_table(summary.cards["mine"], summary.counts["mine"], rival).rows
    assert {(row[0].text[0], row[1].text[0]): row[2].value for row in rows} == mixed

    sliced = [one | {"slices": {"court": "ab"[n < 40]}} for n, one in enumerate(records)]
    by_length, by_court = slice_tables(summary, sliced, use, rival)
    assert sum(row[1].value for row in by_length.rows) == len(records)
    own = list(read_jsonl(predictions(staged, "mine-bert-thre-s1")))[:40]
    expected = summary.counts["mine"].task.score(records[:40], own, list("ABCD"))["micro_f1"]
    assert [cell.value for cell in by_court.rows[1][1:3]] == [40, pytest.approx(expected)]


def test_every_method_has_a_line_of_its_own_and_a_term_is_explained_once(staged):
    experiment = staged.save().experiment
    lines = [about(experiment, name, experiment.recipe(name).tasks[0]) for name in experiment.methods]
    assert [line for line, times in Counter(lines).items() if times > 1] == []
    assert about(experiment, "single-task", "classify") == "Ordinary fine-tuning of bert-base-uncased."
    new_terms = Glossary()
    assert set(new_terms("BERT-thre, on average, over three seeds")) == {"thre", "seed"}
    assert set(new_terms("Average of a seed")) == {"average"}


def test_the_first_verdict_is_about_the_model_to_use(staged):
    summary = summarise(staged.add(seeds={"bert-thre": 3, "bert-lstm": 3, "linear": 1}).finish().save())
    best = Best.model_construct(dataset="mine", method="linear", passed_over=None, luck=0)
    advice = advise(summary, "mine", best)
    assert advice.use.method == "linear"
    assert [claim.candidate for claim in advice.claims] == ["", "BERT-LSTM"]


def test_a_higher_score_on_one_fold_does_not_make_the_model_to_use(staged):
    summary = summarise(staged.add(seeds={"linear": 3, "bert-thre": 1}, folds=3).finish().save())
    linear, network = summary.on("mine")
    assert network.main.mean > linear.main.mean
    assert advise(summary, "mine", None).use is linear
    (logged, *_) = entries(summary)
    assert [run.name for run in logged.runs] == ["Linear", "BERT-thre, 1 of 3 folds"]


def test_a_column_of_many_numbers_is_sliced_into_ranges(staged):
    summary = summarise(staged.add(seeds={"linear": 1}).finish().save())
    records = read_jsonl(staged.root / "data" / "prepared" / "mine" / "test.jsonl")
    ages = [str(20 + number % 40) for number in range(80)] + ["unknown", ""] * 20
    sliced = [one | {"slices": {"age": age}} for one, age in zip(records, ages, strict=True)]
    _, by_age = slice_tables(summary, sliced, summary.ranked("mine")[0], None)
    ranges = {"20 to 29": 20, "30 to 39": 20, "40 to 49": 20, "50 to 59": 20, "(no number)": 40}
    assert {row[0].text: row[1].value for row in by_age.rows} == ranges


def test_a_column_of_dates_is_sliced_into_ranges(staged):
    summary = summarise(staged.add(seeds={"linear": 1}).finish().save())
    records = list(read_jsonl(staged.root / "data" / "prepared" / "mine" / "test.jsonl"))

    def by_date(dates):
        sliced = [one | {"slices": {"sent": date}} for one, date in zip(records, dates, strict=True)]
        return list(slice_tables(summary, sliced, summary.ranked("mine")[0], None))[1]

    table = by_date([f"{1 + number % 20}/03/2024" for number in range(100)] + ["unknown", ""] * 10)
    ranges = {f"2024-03-{first:02} to 2024-03-{first + 4:02}": 25 for first in (1, 6, 11, 16)}
    assert {row[0].text: row[1].value for row in table.rows} == ranges | {"(no date)": 20}
    unclear = by_date([f"{1 + number % 12}/{1 + number % 5}/2024" for number in range(120)])
    assert "Pass --day-first or --month-first." in unclear.notes[0]


def test_a_model_that_gives_no_label_is_not_recommended(staged):
    path = predictions(staged.add(seeds={"linear": 1}).finish(), "mine-linear-s1")
    assert warnings(summarise(staged.save()), None) == []
    write_jsonl(path, [row | {"labels": []} for row in read_jsonl(path)])
    (warning,) = warnings(summarise(staged.save()), None)
    assert "Linear is no better than always giving no label" in warning
    html = staged.report()
    assert "Use Linear" not in html and "Use it" not in html
    assert html.index("always giving no label") < html.index("How good")
