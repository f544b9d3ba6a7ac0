"""What `compare` chooses and refuses, before it trains."""

import json
import math
import re
from collections import Counter
from contextlib import chdir

import pytest
from inprocess import reproduce
from tickets import questions, save, tickets, workspace_for
from typer.testing import CliRunner

from headtohead import stages
from headtohead.baselines.linear import states
from headtohead.cli.main import app
from headtohead.comparing import estimate, ladder, preparing, speed
from headtohead.comparing.choices import language_of
from headtohead.comparing.options import Files, Options, asks_anew, require_ours
from headtohead.comparing.speed import Speed
from headtohead.data.intake import ReadOptions
from headtohead.errors import UserError
from headtohead.experiment.plan import make_plan
from headtohead.experiment.scaffold.lines import dump, load
from headtohead.experiment.settings.experiment import Experiment
from headtohead.experiment.workspace import Workspace
from headtohead.nn.encoders import fetch

CPU = Speed(device="cpu", description="an abacus", flops=1e11)
GPU = Speed(device="cuda", description="a large card", flops=1e14, memory=8e10)
CHINESE = [
    [f"原告与被告于{2000 + at}年登记结婚，婚后生育一子。", labels]
    for at, (_, labels) in enumerate(tickets(60))
]
GERMAN = [[f"Die Rechnung {at} ist nicht angekommen", labels] for at, (_, labels) in enumerate(tickets(60))]


def describe_encoder(folder, layers=12):
    folder.mkdir(exist_ok=True)
    config = {"num_hidden_layers": layers, "hidden_size": 768, "max_position_embeddings": 512}
    (folder / "config.json").write_text(json.dumps(config))
    for name in ("model.safetensors", "vocab.txt"):
        (folder / name).touch()
    return str(folder)


@pytest.fixture(autouse=True)
def no_hub_and_a_cpu(monkeypatch):
    monkeypatch.setattr(fetch, "_download", lambda entry, folder: describe_encoder(folder))
    monkeypatch.setattr(speed, "measure", lambda: CPU)
    monkeypatch.setattr(estimate, "_described", lambda *_: estimate.EncoderShape(12, 768))


@pytest.fixture
def file(tmp_path):
    return save(tmp_path / "tickets.csv", tickets(60, several=True))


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


def ask(file, **options):
    """The experiment after a command with just these options."""
    return Experiment.read(workspace_for(file, **{"methods": None, "folds": None} | options))


def runs_of(experiment):
    return dict(Counter(run.method for run in experiment.params.runs.values()))


def pairs_of(experiment):
    return [(one.baseline, one.candidate) for one in experiment.params.questions]


def source_of(experiment, method):
    """Those of all the method's encoders, joined."""
    names = experiment.encoder_names(experiment.recipe(method))
    return " and ".join(experiment.encoders[name].source for name in names)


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


def test_fine_tuning_keeps_to_the_minutes_and_can_be_added_later(tmp_path, capsys):
    file = save(tmp_path / "a.csv", tickets(1000))
    assert list(runs_of(ask(file, minutes=1))) == ["linear", "frozen-blend"]
    needed, whole = map(
        int, re.search(r"--minutes (\d+), or (\d+) to have it", capsys.readouterr().err).groups()
    )
    later = ask(file, minutes=needed)
    assert runs_of(later)["finetuned"] == 5
    assert pairs_of(later) == [("linear", "frozen-blend"), ("frozen-blend", "finetuned")]
    ample = ask(file, out=tmp_path / "ample", minutes=whole)
    assert [one.params.training["finetuning"].epochs for one in (later, ample)] == [2, 3]
    top, usual = (one.recipe("finetuned").trained_layers for one in (later, ample))
    assert top in (2, 3) and usual is None
    told = capsys.readouterr().err
    assert f"the top {top} layers" in told and f"In full: --minutes {whole}" in told


def test_frozen_layers_that_are_not_stored_are_counted_in_each_epoch(file, monkeypatch):
    experiment = ask(file, methods=["finetuned"])
    texts = estimate.Texts([200], 6000, 4000, 0)

    def seconds(room):
        monkeypatch.setattr(states, "ROOM", room)
        return estimate.Forecaster(Workspace(file.parent / "exp"), experiment, texts).of_rungs(["finetuned"])[
            1
        ]

    # Half the layers go forward and back, which is three passes. The other half adds one, and dev a little.
    assert 4 / 3 < seconds(0) / seconds(math.inf) < 1.5


def test_encoders_that_are_compared_train_as_many_layers(tmp_path, capsys):
    file, options = save(tmp_path / "a.csv", tickets(1000)), {"encoder": ["someone/one", "someone/two"]}
    ask(file, out=tmp_path / "short", minutes=1, **options)
    needed = int(re.search(r"To add it: --minutes (\d+)", capsys.readouterr().err)[1])
    experiment = ask(file, minutes=needed, **options)
    first, second = (experiment.recipe(one).trained_layers for one in ("finetuned", "finetuned-two"))
    assert first == second < 6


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


def test_a_question_that_the_stages_refuse_leaves_the_workspace_as_it_was(file, tmp_path):
    first = ask(file, methods=["bert-thre"], encoder=[describe_encoder(tmp_path / "bert")])
    reproduce(out := file.parent / "exp", "plan")
    watched = [out / "params.yaml", out / ".headtohead/compare.json", *out.glob(".headtohead/plan/*.json")]
    before = [path.read_bytes() for path in watched]
    with pytest.raises(UserError, match="reads at most 512"):
        ladder.compare(Files(file), Options(methods=["bert-thre"], vary={"max_length": [256, 600]}), out)
    assert Experiment.read(out) == first
    assert [path.read_bytes() for path in watched] == before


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


def test_the_estimate_counts_each_encoder(file):
    both, texts = ask(file, minutes=0), estimate.Texts([30], 1280, 720, 0)
    estimator = estimate.Forecaster(Workspace(file.parent / "exp"), both, texts)
    overhead = estimate.SECONDS_TO_REPORT + estimate.SECONDS_TO_IMPORT
    two, one = (estimator.of_rungs([name])[0] - overhead for name in ("frozen-blend", "frozen-blend-topics"))
    assert two / one == pytest.approx(2, abs=0.1)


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


@pytest.mark.parametrize(
    ("options", "told"),
    [
        ({"methods": ["bert-lstn"]}, "Did you mean 'bert-lstm'"),
        ({"methods": ["multi-task"]}, "multi-task can't learn multilabel data"),
        ({"methods": ["bert-lstm"], "layers": 2}, "bert-lstm fuses 3 layers.* --layers"),
        ({"max_length": 600}, "reads at most 512 tokens.* --max-length"),
        ({"encoder": ["."]}, "--encoder: .* can't be used"),
        ({"encoder": ["./nowhere/bert"]}, "there is no folder"),
        ({"encoder": ["cnn"]}, "takes a Transformer"),
        ({"read": ReadOptions(label="none")}, "Training needs labels"),
        ({"vary": {"epoch": [1, 2]}}, "Did you mean 'epochs'"),
        ({"vary": {"epochs": [1, "many"]}}, "--vary: epochs: should be a valid integer"),
        ({"vary": {"epochs": [2, 2]}}, "all the same"),
        ({"folds": 20, "max_rows": 18}, "too few different texts"),
    ],
)
def test_a_refused_command_leaves_no_folder(file, options, told, tmp_path_factory, monkeypatch):
    # The stages run in other processes, which would ask the real hub for an encoder.
    monkeypatch.chdir(tmp_path_factory.mktemp("empty"))
    options = {"encoder": [describe_encoder(tmp_path_factory.mktemp("bert"))]} | options
    with pytest.raises(UserError, match=told):
        ladder.compare(Files(file), Options(**options), file.parent / "exp")
    assert list(file.parent.iterdir()) == [file]


def test_a_refusal_spares_what_the_folder_held(file):
    (out := workspace_for(file)).joinpath("params.yaml").unlink()
    (out / "notes.txt").write_text("mine")
    with pytest.raises(UserError, match="too few"):
        ladder.compare(Files(file), Options(methods=["linear"], folds=20, max_rows=18), out)
    assert (out / "notes.txt").read_text() == "mine"
    assert not (out / "params.yaml").exists()


@pytest.mark.parametrize("kind", ["folds", "ready-made", "questions", "numbers"])
def test_the_rows_that_compare_has_read_are_prepared_as_the_stage_would(tmp_path, kind):
    rows = [[*row, "ab"[at % 2]] for at, row in enumerate([*tickets(80, several=True), *tickets(5, noise=1)])]
    files, options = (
        Files(save(tmp_path / "a.csv", rows, ("Body", "topic", "channel"))),
        {"slice": ["channel"]},
    )
    if kind == "ready-made":
        files, options = (
            Files(files.path, test=save(tmp_path / "b.csv", tickets(30, start=70))),
            {"max_rows": 90},
        )
    elif kind == "questions":
        files, options = Files(save(tmp_path / "a.csv", questions(40), ("context", "question", "answer"))), {}
    elif kind == "numbers":
        numbered = [[text, at % 3] for at, (text, _) in enumerate(tickets(60))]
        files, options = Files(save(tmp_path / "a.csv", numbered, encoding="utf-16")), {"folds": 1}
    proposal = preparing.Proposal(out := tmp_path / "exp", files, Options(methods=["linear"], **options))
    proposal.write()

    def prepared():
        return {path.name: path.read_bytes() for path in (out / "data/prepared/a").iterdir()}

    with chdir(out):
        stages.download("a")
        assert proposal.shortcuts()["prepare@a"]()
        by_compare = prepared()
        stages.prepare("a")
        assert prepared() == by_compare

        save(files.path, tickets(70))
        stages.download("a")
        assert not proposal.shortcuts()["prepare@a"]()


def test_a_folder_keeps_its_data_and_takes_other_questions(file):
    out, same = workspace_for(file), Options(methods=["linear"], read=ReadOptions(text="body"))
    assert not asks_anew(out, Files(file), same)
    assert not asks_anew(out, Files(file), Options())
    assert asks_anew(out, Files(file), Options(methods=["frozen"]))
    with pytest.raises(UserError, match="made with another --folds"):
        asks_anew(out, Files(file), Options(folds=5))
    with pytest.raises(UserError, match=r"was made for .*tickets.csv"):
        asks_anew(out, Files(file.with_name("other.csv")), same)
    for taken in (file.parent, file):
        with pytest.raises(UserError, match="not an empty folder"):
            require_ours(taken)
    moved = file.parent.rename(file.parent.with_name(f"{file.parent.name} moved"))
    assert not asks_anew(moved / "exp", Files(moved / file.name), same)


@pytest.mark.parametrize(
    ("first", "seconds"), [({"methods": ["bert-thre"]}, math.inf), ({"minutes": 0}, 900)]
)
def test_the_file_alone_goes_on_without_a_limit_if_networks_were_asked_for(file, monkeypatch, first, seconds):
    ask(file, **first)
    budgets = []
    monkeypatch.setattr(ladder, "go_on", lambda out, budget, quiet: budgets.append(budget))
    ladder.compare(Files(file), Options(), file.parent / "exp")
    assert budgets == [seconds]


def test_the_estimate_grows_with_the_work_and_shrinks_with_the_speed(tmp_path, monkeypatch):
    def seconds(epochs, machine):
        monkeypatch.setattr(speed, "measure", lambda: machine)
        proposal = preparing.Proposal(tmp_path / "exp", Files(file), Options(epochs=epochs, encoder=["bert"]))
        return proposal.estimates(proposal.draft.experiment, ["single-task"] * 5)[1]

    file = save(tmp_path / "a.csv", tickets(1000))
    assert seconds(8, CPU) / seconds(4, CPU) == pytest.approx(1.9, abs=0.1)
    assert seconds(8, GPU) < seconds(8, CPU) / 3
    assert [estimate.in_words(one) for one in (30, 600, 5 * 3600, 9e5)] == [
        "about a minute",
        "about 10 minutes",
        "about 5 hours",
        "about 10 days",
    ]


def test_half_precision_speeds_up_no_embedding_in_the_estimate(tmp_path, monkeypatch):
    def seconds(machine):
        monkeypatch.setattr(speed, "measure", lambda: machine)
        proposal = preparing.Proposal(tmp_path / "exp", Files(file), Options(minutes=0))
        return proposal.estimates(proposal.draft.experiment, ["frozen"] * 5)[0]

    file = save(tmp_path / "a.csv", tickets(1000))
    assert seconds(CPU.model_copy(update={"flops": 8 * CPU.flops, "fp32_flops": CPU.flops})) == seconds(CPU)
