from statistics import fmean, stdev

import pytest

from headtohead.files import write_text
from headtohead.papers.case_factors import published as case_factors
from headtohead.report.shared_folds import rankings
from headtohead.report.summary import summarise


def table(staged, number):
    return {(row["Method"], row["Source"]): row for row in staged.rows(f"tables/case-factors-{number}.csv")}


def test_the_published_figures_agree_with_each_other():
    encoders, decoders, fusions = ({row.method: row.published for row in t.rows} for t in case_factors.TABLES)
    for published in (*encoders.values(), *fusions.values()):
        for micro, macro, average in published.values():
            # The paper itself is 0.015 off for XLNet on divorce.
            assert average == pytest.approx((micro + macro) / 2, abs=0.016)
    assert encoders["bert-lstm"] == fusions["bert-lstm"]
    for method in ("bert-lstm", "roberta-lstm"):
        assert [row[2] for row in decoders[method].values()] == [row[1] for row in encoders[method].values()]
    assert {*encoders, *decoders, *fusions} == set(case_factors.RECIPES)


def test_our_scores_stand_under_the_domain_of_their_source(staged):
    staged.add("labor", "cail2019-small/loan").finish().report()
    rows = table(staged, 4)
    ours, scores = (
        rows["BERT-thre", "ours"],
        [staged.scores(f"labor-bert-thre-s{s}")["macro_f1"] for s in (1, 2, 3)],
    )
    assert float(ours["loan (labor) ma-F"]) == pytest.approx(fmean(scores), abs=1e-4)
    assert float(ours["loan (labor) ma-F sd"]) == pytest.approx(stdev(scores), abs=1e-4)
    assert (float(ours["loan (labor) Time (seconds)"]), int(ours["Parameters"])) == (240, 2_500_000)
    assert ours["labor ma-F"] == "" and "labor: not run" in ours["Notes"]
    assert rows["BERT-thre", "published"]["loan (labor) ma-F"] == "53.14"
    assert rows["RoBERTa-thre", "published"]["Notes"] == "not run"
    assert ("Linear", "ours") in rows and ("Linear", "published") not in rows


def test_differences_from_the_paper_follow_the_runs_settings(staged):
    staged.add().finish().report()
    text = staged.read("tables/case-factors-5.md")
    assert "the small release" in text
    assert "360 / 120 / 120 sentences in train / dev / test (paper: 13,615 / 4,538 / 4,538)" in text
    assert "BERT-LSTM:" not in text
    assert "the small release" in table(staged, 5)["3Lattv", "ours"]["Table"]

    staged.params["encoders"]["layers"] = 4
    staged.params["training"]["case-factors"] |= {"epochs": 2, "batch_size": 8, "accumulation": 2}
    staged.params["datasets"]["mine"] = {"source": "cail2019/loan", "split_by": "sentence"}
    staged.methods["bert-lstm"]["train"]["fusion"] = "4Lattv"
    staged.finish().report()
    text = staged.read("tables/case-factors-5.md")
    for words in ("3Lattv (first 4 of 12 layers)", "fusion 4Lattv (paper: 3Lattv)", "epochs 2 (paper: 3)"):
        assert words in text
    for words in ("batch", "small release", "by document"):
        assert words not in text


def test_any_method_of_ours_stands_beside_ernie(staged):
    def write_raw(folder, _):
        write_text(folder / "label.txt", "甲\n乙")
        for name in ("train", "dev"):
            write_text(folder / f"{name}.txt", "".join(f"{name}{n}\t{'甲乙'[n % 2]}\n" for n in range(100)))

    staged._write_raw = write_raw
    staged.add(source="paddlenlp/divorce", seeds={"linear": 1, "frozen-blend-zh": 1}).finish().report()
    rows = table(staged, "paddlenlp")
    ours = float(rows["Frozen + words (Chinese)", "ours"]["divorce (mine) mi-F"])
    assert ours == pytest.approx(staged.scores("mine-frozen-blend-zh-s1")["micro_f1"], abs=1e-4)
    assert rows["ERNIE 3.0 Large", "published"]["divorce (mine) mi-F"] == "91.14"


def test_another_encoder_under_the_papers_name_is_called_a_stand_in(staged):
    staged.catalogue["encoders"]["bert"]["source"] = "someone/other-bert"
    staged.add().finish().report()
    assert "stand-in encoder ‘someone/other-bert’" in table(staged, 3)["BERT-LSTM", "ours"]["Notes"]


def test_bilstm_fills_its_row_and_its_figure(staged):
    html = staged.add(seeds={"bilstm-lstm": 1, "bert-lstm": 1}).finish().report()
    assert 0 < float(table(staged, 3)["BiLSTM-LSTM", "ours"]["loan (mine) Ava"]) <= 100
    assert "F1 per label: mine" in html


def test_a_table_scores_its_rows_on_the_folds_that_all_of_them_have(staged):
    seeds = {"linear": 3, "bert-thre": 3, "bert-lstm": 3, "bert-lstm-none": 1}
    staged.add("loan", seeds=seeds, folds=3).finish().report()
    fusions, decoders = table(staged, 5), table(staged, 4)
    first = staged.scores("loan-bert-lstm-s1")["macro_f1"]
    assert float(fusions["3Lattv", "ours"]["loan ma-F"]) == pytest.approx(first, abs=1e-4)
    assert "1 of 3 folds" in fusions["3Lattv", "ours"]["Notes"]
    assert "only a part of the folds" in staged.read("tables/case-factors-5.md")
    assert float(decoders["BERT-LSTM", "ours"]["loan ma-F"]) != pytest.approx(first, abs=1e-4)
    assert "of 3 folds" not in staged.read("tables/case-factors-4.md")

    whole, shared = rankings(summarise(staged.save()), "loan")
    assert {(one.main.seeds, one.main.items) for one in whole} == {(3, 600)} and len(whole) == 3
    assert len({one.main.items for one in shared}) == 1 and len(shared) == 4
    assert "<h3>loan, 1 of 3 folds" in staged.read("index.html")
