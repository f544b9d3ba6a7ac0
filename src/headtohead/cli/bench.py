"""`headtohead bench`."""

import json
from pathlib import Path
from typing import Annotated, Literal

import typer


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
) -> None:
    """Time our training loop beside the Transformers Trainer. Run it on an idle machine."""
    from headtohead.bench import race, table, workloads
    from headtohead.bench.scaling import scaling as measure_scaling

    if scaling:
        sizes = measure_scaling(device, precision, repeats)
        print(json.dumps({"scaling": sizes}, indent=1) if as_json else table.of_scaling(sizes))
        return
    source = (
        str(Path(encoder).resolve()) if encoder and Path(encoder).is_dir() else encoder or workloads.ENCODER
    )
    figures = race.bench(
        None if random_weights else source, layers, batch_size, steps, repeats, device, precision
    )
    print(json.dumps(figures, indent=1) if as_json else table.of_race(figures))
