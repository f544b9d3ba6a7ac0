"""The methods, runs and questions that `compare` writes into a workspace, before it trains."""

import pytest
from asking import CPU, GPU, ask, describe_encoder, pairs_of, runs_of, source_of
from inprocess import reproduce
from tickets import questions, save, tickets, workspace_for
from typer.testing import CliRunner

from headtohead.cli.main import app
from headtohead.comparing import choices, ladder, preparing, speed
from headtohead.comparing.choices import language_of
from headtohead.data.intake import ReadOptions
from headtohead.errors import UserError
from headtohead.experiment.plan import make_plan
from headtohead.experiment.scaffold.lines import dump, load
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace

CHINESE = [
    [f"原告与被告于{2000 + at}年登记结婚，婚后生育一子。", labels]
    for at, (_, labels) in enumerate(tickets(60))
]
GERMAN = [[f"Die Rechnung {at} ist nicht angekommen", labels] for at, (_, labels) in enumerate(tickets(60))]


@pytest.mark.parametrize(
    ("text", "language"),
    [
        ("I can't log in, and the link that you sent has expired.", "English"),
        ("我的iPhone无法连接WiFi，请问怎么办？", "Chinese"),
        ("原告與被告於婚後分居。", "Chinese"),
        ("東京都の裁判所に行きました。", "other"),
        ("Was kostet das Paket, und wann kommt es an?", "other"),
        ("No me llegó la factura a mi correo", "other"),
        ("Пароль не подходит", "other"),
        ("The parcel is late and I want my money. 包裹迟到了，我要退款。", "other"),
        ("123", "other"),
    ],
)
def test_the_language_is_told(text, language):
    assert language_of([text]) == language


@pytest.mark.parametrize(
    ("rows", "machine", "frozen", "source", "layers", "length"),
    [
        (tickets(60), CPU, "sentences-en", "sentence-transformers/all-MiniLM-L6-v2", None, 256),
        (tickets(60), GPU, "sentences-en", "google-bert/bert-base-uncased", None, 512),
        (CHINESE, CPU, "sentences-zh", "google-bert/bert-base-chinese", 4, 256),
        (GERMAN, CPU, "sentences-any", "google-bert/bert-base-multilingual-cased", 4, 256),
    ],
)
def test_the_ladder_fits_the_language_and_the_hardware(
    tmp_path, monkeypatch, capsys, rows, machine, frozen, source, layers, length
):
    monkeypatch.setattr(speed, "measure", lambda: machine)
    experiment = ask(save(tmp_path / "a.csv", rows), minutes=100)
    assert runs_of(experiment) == {"linear": 10, "frozen-blend": 10, "finetuned": 5}
    encoders = [frozen, "sentences-topics"] if frozen == "sentences-en" else [frozen]
    for method in ("frozen-blend", "finetuned"):
        assert experiment.encoder_names(experiment.recipe(method)) == encoders
    assert pairs_of(experiment) == [("linear", "frozen-blend"), ("frozen-blend", "finetuned")]
    assert experiment.params.questions[0].datasets == ["a"]
    for method in ("frozen", "single-task-blend"):
        assert source_of(experiment, method) == experiment.encoders[frozen].source
    assert experiment.encoders[frozen].source in capsys.readouterr().err
    assert source_of(experiment, "multi-task") == source
    block = experiment.training("multi-task", experiment.recipe("multi-task"))
    assert (experiment.params.encoders.layers, block.max_length) == (layers, length)


def test_enough_english_rows_are_fine_tuned_in_one_pass_on_a_cpu(tmp_path, monkeypatch):
    def settings(name, rows, machine=CPU, **options):
        monkeypatch.setattr(speed, "measure", lambda: machine)
        file = save(tmp_path / f"{name}.csv", rows)
        block = ask(file, out=tmp_path / name, minutes=100, **options).params.training["finetuning"]
        return block.epochs, block.rates, block.dropout

    usual = (3, [1e-4], None)
    assert settings("few", tickets(60)) == usual
    monkeypatch.setattr(choices, "ROWS_FOR_ONE_PASS", 10)
    assert settings("few", tickets(60)) == usual  # A workspace keeps the settings that it was made with.
    assert settings("enough", tickets(60)) == (1, [2e-4], 0)
    assert settings("asked", tickets(60), epochs=3) == usual
    assert settings("gpu", tickets(60), GPU) == usual
    assert settings("chinese", CHINESE) == usual


def test_folds_are_the_default_unless_one_split_is_asked_for_or_does_as_well(file, monkeypatch):
    def design(name, **options):
        experiment = ask(file, out=file.parent / name, methods=["bert-thre"], **options)
        return experiment.folds("tickets"), runs_of(experiment)["bert-thre"]

    assert design("a") == (5, 5)
    assert design("b", seeds=2) == (None, 2)
    assert design("c", seeds=4, folds=3) == (3, 6)
    assert design("d", test=save(file.with_name("test.csv"), tickets(20, start=60, several=True))) == (
        None,
        3,
    )
    monkeypatch.setattr(preparing, "MANY_ROWS", 60)
    assert design("e") == (None, 3)


def test_a_new_question_adds_only_what_is_new(file):
    first = ask(file, methods=["bert-thre"], epochs=2)
    second = ask(file, methods=["bert-thre"], vary={"epochs": [2, 4]}, margin=0.5)
    assert runs_of(second) == runs_of(first) | {"bert-thre-epochs-4": 5}
    assert pairs_of(second) == [("linear", "bert-thre"), ("bert-thre", "bert-thre-epochs-4")]
    assert [one.family for one in second.params.questions] == [1, 2]
    assert second.training("bert-thre-epochs-4", second.recipe("bert-thre-epochs-4")).epochs == 4
    assert (second.params.margin, second.params.training) == (0.5, first.params.training)
    assert ask(file, methods=["bert-thre"], vary={"epochs": [2, 4]}).params == second.params

    # The workspace puts another encoder in the place of `bert`, and this command means `bert` itself.
    third = ask(file, methods=["bert-thre"], encoder=["bert"])
    (added,) = runs_of(third).keys() - runs_of(second)
    assert source_of(third, added) == "google-bert/bert-base-chinese"
    assert source_of(third, "bert-thre") == source_of(first, "bert-thre")

    with pytest.raises(UserError, match="give --vary epochs=2,3"):
        ask(file, epochs=3)
    assert Experiment.read(file.parent / "exp") == third


def test_with_no_minutes_a_setting_is_varied_in_the_cheap_model(file):
    experiment = ask(file, vary={"c": [0.1, 1]}, minutes=0)
    assert pairs_of(experiment) == [("frozen-blend-c-0_1", "frozen-blend-c-1")]


def test_two_encoders_are_compared(file):
    experiment = ask(file, encoder=["someone/one", "someone/two"], minutes=100)
    assert pairs_of(experiment) == [("frozen-blend", "frozen-blend-two"), ("finetuned", "finetuned-two")]
    sources = [source_of(experiment, method) for pair in pairs_of(experiment) for method in pair]
    assert sources == ["someone/one", "someone/two"] * 2


def test_a_named_encoder_is_read_alone_and_set_against_the_workspaces_two(file):
    alone = ask(file, out=file.parent / "alone", encoder=["someone/one"], minutes=100)
    assert {source_of(alone, method) for method in ("frozen-blend", "finetuned")} == {"someone/one"}

    ask(file, minutes=0)
    later = ask(file, encoder=["someone/one"], minutes=0)
    assert [source_of(later, method) for method in pairs_of(later)[-1]] == [
        "intfloat/e5-small-v2 and sentence-transformers/all-MiniLM-L6-v2",
        "someone/one",
    ]


def test_many_rows_get_one_round_of_folds_unless_more_are_asked_for(file, monkeypatch):
    monkeypatch.setattr(preparing, "ROWS_FOR_ONE_ROUND", 60)
    assert runs_of(ask(file, minutes=0)) == {"linear": 5, "frozen-blend": 5}
    assert runs_of(ask(file, seeds=7)) == {"linear": 10, "frozen-blend": 10}


def test_outside_answers_and_a_slice_join_a_workspace(tmp_path, capsys):
    rows = [[*row, "ab"[at % 2]] for at, row in enumerate(tickets(60))]
    file = save(tmp_path / "a.csv", rows, ("body", "topic", "channel"))
    first = ask(file, minutes=0)
    old = save(tmp_path / "old.csv", tickets(45, noise=0.5), ("body", "prediction"))
    second = ask(file, against={"old": str(old)}, slice=["channel"])
    assert "old: It answers 45 of" in capsys.readouterr().err
    assert runs_of(second) == runs_of(first) | {"old": 10}
    assert pairs_of(second) == [("linear", "frozen-blend"), ("old", "frozen-blend")]
    assert second.params.datasets["a"].slices == ["channel"]
    for options, told in (
        ({"slice": ["chanel"]}, "channel"),
        ({"against": {"frozen": str(old)}}, "our methods"),
    ):
        with pytest.raises(UserError, match=told):
            ask(file, **options)


def test_a_workspace_of_the_first_release_takes_the_newer_methods(file):
    out = workspace_for(file)
    for name, gone in (("methods", ("frozen", "frozen-blend", "finetuned")), ("params", ("finetuning",))):
        content = load((out / f"{name}.yaml").read_text())
        section = content["methods" if name == "methods" else "training"]
        for key in [key for key in section if key.startswith(gone)]:
            del section[key]
        (out / f"{name}.yaml").write_text(dump(content))
    assert runs_of(ask(file, minutes=100)) == {"linear": 1, "frozen-blend": 1, "finetuned": 3}


def test_questions_get_a_reader(tmp_path):
    file = save(tmp_path / "a.csv", questions(40, chinese=True), ("context", "question", "answer"))
    assert pairs_of(ask(file)) == [("linear", "reader")]
    experiment = ask(file, out=tmp_path / "b", methods=["reader", "reader-ntc-add"], max_length=64, seeds=1)
    assert pairs_of(experiment) == [("reader", "reader-ntc-add")]
    assert {experiment.params.training[block].max_length for block in ("reading", "parsing")} == {64}


def test_every_option_reaches_the_workspace(tmp_path, monkeypatch):
    monkeypatch.setattr(
        ladder, "compare", lambda files, asked, out: preparing.Proposal(out, files, asked).write()
    )
    monkeypatch.chdir(tmp_path)
    rows = [[text, "x", labels, str(at // 2)] for at, (text, labels) in enumerate(tickets(90))]
    file = save(tmp_path / "2024 Q1.csv", rows, ("a", "b", "c", "d"))
    options = {
        **{"task": "multilabel", "text": "a", "label": "c", "group": "d", "margin": 2},
        **{"methods": "bert-lstm-beam", "seeds": 2, "encoder": describe_encoder(tmp_path / "my bert")},
        **{"layers": 3, "epochs": 7, "max-length": 32, "max-rows": 80, "encoding": "ascii"},
    }
    words = ["compare", str(file), *(f"--{key}={value}" for key, value in options.items())]
    assert "--epochs is given more than once" in CliRunner().invoke(app, [*words, "--epochs=1"]).output
    assert CliRunner().invoke(app, [*words, "--dry-run"]).exception is None
    assert not (tmp_path / "2024 Q1").exists()
    assert CliRunner().invoke(app, words).exception is None
    reproduce(tmp_path / "2024 Q1", "plan")
    workspace = Workspace(tmp_path / "2024 Q1")
    assert (len(workspace.experiment.params.runs), workspace.experiment.params.margin) == (5, 2)
    plan = make_plan(workspace, "my-2024-Q1-bert-lstm-beam-s2")
    assert (plan.task, plan.encoder.name, plan.encoder.layers) == ("multilabel", "my-bert", 3)
    assert (plan.training.epochs, plan.training.max_length) == (7, 32)
    entry = workspace.experiment.params.datasets["my-2024-Q1"]
    assert (entry.read, entry.max_rows) == (ReadOptions(text="a", label="c", group="d", encoding="ascii"), 80)


def test_an_option_without_a_use_is_named(file, capsys):
    workspace_for(file, epochs=2, encoder=["someone/one"], seeds=2)
    assert "No method here has a use for --epochs or --seeds or --encoder." in capsys.readouterr().err
