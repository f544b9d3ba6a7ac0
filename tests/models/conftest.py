import pytest
import typer
import untrained

from headtohead.cli.models import export, predict
from headtohead.errors import reported


@pytest.fixture
def command(capsys):
    """Run `predict` or `export` as `main` does. Gives the exit code, standard output and standard error."""
    app = typer.Typer()
    app.command()(predict)
    app.command()(export)

    def call(*arguments):
        with pytest.raises(SystemExit) as stop, reported():
            app([str(argument) for argument in arguments])
        return stop.value.code, *capsys.readouterr()

    return call


@pytest.fixture
def linear(tmp_path):
    return untrained.linear(tmp_path / "模型 1")


@pytest.fixture
def reader(tmp_path):
    return untrained.reader(tmp_path / "reader", "control", batch_size=3)


@pytest.fixture
def network(tmp_path):
    return untrained.tagger(tmp_path / "network")
