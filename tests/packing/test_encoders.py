"""A run that reads several encoders takes them all to another machine."""

from inprocess import reproduce
from tickets import save, tickets, workspace_for

from headtohead.experiment.workspace import Workspace
from headtohead.orchestration.packing.contents import gather
from headtohead.orchestration.packing.jobs import PackJob


def test_a_pack_has_every_encoder_of_a_run(tmp_path, edit):
    file = save(tmp_path / "a.csv", tickets(40))
    folder = workspace_for(file, methods=["frozen"], encoder=["sample"])
    edit(folder / "methods.yaml", "\nencoders:\n", '\nencoders:\n  second: {source: "built-in:sample"}\n')
    edit(folder / "methods.yaml", "model: frozen,", "model: frozen, more_encoders: [second],")
    reproduce(folder, "plan")
    job = PackJob(stage="train", name="a-frozen-s1", folder="trained/a-frozen-s1", needs="data/prepared/a")
    contents, _ = gather(Workspace(folder), [job], tmp_path)
    assert {"workspace/encoders/sample", "workspace/encoders/second"} <= contents.keys()
