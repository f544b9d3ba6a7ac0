"""One workspace for a user's growing file, night after night."""

import json
import random
import shutil

import pytest
from mlflow import MlflowClient
from watched import Watched

from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.servers import free_port
from headtohead.report.tracking.addresses import address
from headtohead.report.tracking.store import tracking_uri

pytestmark = pytest.mark.trial
WORDS = {"good": "fine great lovely sound", "bad": "poor awful broken late"}


def grow(path, rows):
    chance = random.Random(path.stat().st_size)
    with path.open("a") as file:
        for label in chance.choices(list(WORDS), k=rows):
            words = chance.choices([*WORDS[label].split() * 2, *" ".join(WORDS.values()).split()], k=4)
            file.write(f"{' '.join(words)} order {chance.randrange(10**6)},{label}\n")


def test_nights(tmp_path, prefect, run, edit):
    file, folder = tmp_path / "reviews.csv", tmp_path / "work"
    file.write_text("text,label\n")
    grow(file, 200)
    run(tmp_path, "headtohead", "compare", file, "--out", folder, "--methods", "linear", "--seeds", "1")

    def night(code=0, during=lambda flow: None, **variables):
        with Watched.flow(folder, prefect, **variables) as flow:
            during(flow)
            assert flow.finish() == code, flow.output
        return flow, prefect.artifact(prefect.last_run()["id"]).replace("\\", "")

    def best():
        return json.loads((folder / "reports" / "best.json").read_text())

    def rows():
        splits = json.loads((folder / "data/prepared/reviews/dataset.json").read_text())["splits"]
        return sum(split["rows"] for split in splits.values())

    def edit_while_it_is_read(flow):
        assert flow.await_line("stage 'prepare@")
        grow(file, 50)

    # The file has grown, and grows again while it is prepared. The tracking server is down.
    grow(file, 100)
    down = {"MLFLOW_TRACKING_URI": address(free_port()), "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "0"}
    flow, artifact = night(1, edit_while_it_is_read, **down)
    assert (len(flow.trained), rows()) == (1, 300)
    assert "The stage track failed" in flow.output
    assert "the previous model" in best()["summary"]
    assert artifact.startswith("### Failed in part; v2 replaced v1, because")
    model = best()["fingerprint"]
    predicted = run(tmp_path, "headtohead", "predict", folder / "models" / "best", file)

    # It finds the later rows, but its training is killed each time.
    script = folder / "stages" / "train.py"
    edit(script, "import sys", "import os; os.kill(os.getpid(), 9)")
    flow, artifact = night(1)
    assert (len(flow.trained), rows()) == (3, 350)
    for page in (artifact, (folder / "reports" / "index.html").read_text(encoding="utf-8")):
        assert "ended by signal 9" in page
    edit(script, "import os; os.kill(os.getpid(), 9)", "import sys")

    # The file is broken, which is not tried again.
    whole = file.read_text()
    file.write_text("text,label\n")
    flow, artifact = night(2)
    assert flow.output.count("Running stage 'prepare@") == 1
    assert "reviews.csv" in artifact
    file.write_text(whole)
    assert best()["fingerprint"] == model
    assert run(tmp_path, "headtohead", "predict", folder / "models" / "best", file) == predicted

    flow, _ = night()
    assert (len(flow.trained), rows()) == (1, 350)
    assert best()["fingerprint"] != model

    # Pruned, moved, and without its cache, it has nothing to train.
    assert "Removed 0 files" not in run(folder, "headtohead", "prune")
    assert len(list((folder / "mlartifacts" / "models" / "best" / "models").iterdir())) == 1
    folder = folder.rename(tmp_path / "moved")
    shutil.rmtree(folder / ".dvc" / "cache")
    flow, _ = night()
    assert flow.trained == []
    assert "changed " not in run(folder, "dvc", "status")
    client = MlflowClient(tracking_uri(Workspace(folder)))
    (seed,) = client.search_runs(
        [client.get_experiment_by_name("reviews").experiment_id], "tags.kind = 'seed'"
    )
    assert seed.data.tags["fingerprint"] == best()["fingerprint"]
