"""`headtohead bench`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer

from headtohead.cli.reading import option
from headtohead.cli.workspaces import names_in
from headtohead.errors import UserError


def bench(
    as_json: Annotated[bool, typer.Option("--json", help="Print the figures as JSON.")] = False,
    encoder: Annotated[
        str | None, typer.Option(metavar="NAME", help="A hub name or a folder. [default: bert-base-chinese]")
    ] = None,
    random_weights: Annotated[bool, typer.Option("--random-weights", help="Need no hub.")] = False,
    layers: Annotated[int, typer.Option(min=3, help="Keep this many of the encoder's layers.")] = 4,
    batch_size: Annotated[int, typer.Option(min=1, max=1024, help="A quarter of it on long passages.")] = 16,
    steps: Annotated[int, typer.Option(min=1, help="Batches in each round. Use 200 on a GPU.")] = 8,
    repeats: Annotated[int, typer.Option(min=3, help="Timed rounds, after one to warm up.")] = 3,
    device: Literal["auto", "cpu", "cuda", "mps"] = "auto",
    precision: Literal["auto", "fp32", "bf16", "fp16"] = "auto",
    scaling: Annotated[bool, typer.Option("--scaling", help="Instead, time ten times the rows.")] = False,
    files: Annotated[
        Path | None,
        option("DIR", "Instead, score `compare` and its peers on each */file.csv and */fresh.csv."),
    ] = None,
    peers: Annotated[Path | None, option("PYTHON", "With --files: a Python that has the peers.")] = None,
    out: Annotated[
        Path | None, option("DIR", "With --files: where results are kept. By default, bench.")
    ] = None,
    sets: Annotated[str | None, option("A,B", "With --files: only these folders.")] = None,
    only: Annotated[
        str | None,
        option(
            "A,B", "With --files: run these afresh: first, default, int8, tfidf, fasttext, setfit, trainer."
        ),
    ] = None,
    setfit_steps: Annotated[
        int | None, option("N", "With --files: cut SetFit's training short.", min=1)
    ] = None,
    autotune_seconds: Annotated[
        int | None, option("N", "With --files: fastText's. By default 300.", min=1)
    ] = None,
    trainer_layers: Annotated[
        int | None, option("N", "With --files: the Trainer's. By default all.", min=1)
    ] = None,
    trainer_epochs: Annotated[
        int | None, option("N", "With --files: the Trainer's. By default, enough for 600 steps.", min=1)
    ] = None,
) -> None:
    """Time our training loop beside the Transformers Trainer, or `compare` beside its peers.

    Run it on an idle machine.
    """
    from headtohead.bench import table

    cuts = setfit_steps, autotune_seconds, trainer_layers, trainer_epochs
    if files:
        from headtohead.bench.own_files import Bench, PeerLimits

        side_by_side = Bench(files, out or Path("bench"), peers, PeerLimits(*cuts))
        results = side_by_side.run(names_in(sets, "--sets"), names_in(only, "--only"))
        print(json.dumps({"sets": results}, indent=1) if as_json else table.of_own_files(results))
        return
    if peers or out or sets or only or any(cuts):
        raise UserError("These options are for the comparison with peers. Give --files DIR too.")
    from headtohead.bench import race, workloads
    from headtohead.bench.scaling import scaling as measure_scaling

    if scaling:
        sizes = measure_scaling(device, precision, repeats)
        print(json.dumps({"scaling": sizes}, indent=1) if as_json else table.of_scaling(sizes))
        return
    source = encoder or workloads.ENCODER
    if encoder and Path(encoder).is_dir():
        source = str(Path(encoder).resolve())
    figures = race.bench(
        None if random_weights else source, layers, batch_size, steps, repeats, device, precision
    )
    print(json.dumps(figures, indent=1) if as_json else table.of_race(figures))
