"""The pipeline as a Prefect flow. `headtohead ui` serves it, and `python flows/pipeline.py` runs it once."""

from pathlib import Path

from headtohead import flows

HERE = Path(__file__).resolve().parents[1]
flows.configure(HERE)

from prefect import flow  # noqa: E402 (Prefect reads its settings on import.)


@flow
def pipeline(
    workspace: str = ".",
    study: str = "",
    datasets: str = "",
    methods: str = "",
    seeds: int = 0,
    parallel: int = 0,
    scheduler: str = "",
) -> None:
    """Do what `dvc repro` does, with a task per stage. DVC decides what is stale.

    Args:
        workspace: The workspace's folder. A relative path starts from the one that holds this flow.
        study: Only the runs of this study.
        datasets: Only the runs on these data sets, with commas between them.
        methods: Only the runs of these methods, with commas between them.
        seeds: Only this many seeds of each method. 0 is all.
        parallel: The most stages at a time. 0 is one for each GPU, or else for every four cores.
        scheduler: The address of a Dask scheduler, whose workers then do the training.
    """
    flows.reproduce(
        HERE / Path(workspace).expanduser(),
        study=study,
        datasets=datasets,
        methods=methods,
        seeds=seeds,
        parallel=parallel,
        scheduler=scheduler,
    )


if __name__ == "__main__":
    flows.run(pipeline, HERE)
