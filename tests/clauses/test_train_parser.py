from typer.testing import CliRunner

from headtohead.cli.main import app
from headtohead.experiment.scaffold.create import init
from headtohead.experiment.scaffold.grids import Request

PARSER = "我的 parser/parsers/ntc-sample-on-sample-questions-s1"


def test_one_command_trains_the_parser_and_no_reader(tmp_path, run):
    corpus = (f"周平把{n}本书，{{+1 都卖了。}}\n    把家具都卖了。\n" for n in range(20))
    (tmp_path / "labels.txt").write_text("\n".join(corpus), "utf-8")
    command = ["headtohead", "train-parser", "我的 parser", "--profile", "sample", "--corpus", "labels.txt"]
    said = run(tmp_path, *command)
    assert "epoch 3" in said and "36 corpus" in said
    assert "held-out tenth of your corpus:\nall " in said and "which is not accuracy" in said
    assert said.endswith(f"Next: headtohead clauses FILE --model '{PARSER}'\n")
    assert (tmp_path / PARSER / "head.safetensors").exists()
    assert not (tmp_path / "我的 parser/trained").exists()

    again = run(tmp_path, *command)
    assert "epoch" not in again and again.endswith(said[said.index("It learned from made-up") :])


def test_mistakes_are_refused_before_anything_is_made(tmp_path):
    def refusal(*words):
        return str(CliRunner().invoke(app, ["train-parser", *map(str, words)]).exception)

    (tmp_path / "raw.txt").write_text("林岚是浙江人，喜欢音乐。\n", "utf-8")
    assert "looks like raw text" in refusal(tmp_path / "new", "--corpus", tmp_path / "raw.txt")
    assert "absent.txt" in refusal(tmp_path / "new", "--corpus", tmp_path / "absent.txt")
    assert "Did you mean 'laptop'" in refusal(tmp_path / "new", "--profile", "laptp")
    assert not (tmp_path / "new").exists()

    init(tmp_path / "other", "sample", Request(datasets=["sample-cases"], methods=["linear"]))
    assert "add --methods reader-ntc" in refusal(tmp_path / "other")
    assert "has the profile sample" in refusal(tmp_path / "other", "--profile", "paper")
