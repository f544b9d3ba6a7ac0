"""The pipeline as a Prefect flow. `headtohead ui` serves it, and `python flows/pipeline.py` runs it once."""

from pathlib import Path

from headtohead import flows

WORKSPACE = Path(__file__).resolve().parents[1]
flows.configure(WORKSPACE)

from prefect import flow  # noqa: E402 (Prefect reads its settings on import.)


@flow
def pipeline() -> None:
    """Do what `dvc repro` does, with a task per stage. DVC decides what is stale."""
    flows.reproduce(WORKSPACE)


if __name__ == "__main__":
    flows.run(pipeline, WORKSPACE)
