"""Write a graph as an ONNX file."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass
from torch import Tensor, nn

from headtohead.errors import UserError
from headtohead.nn.graphs import Graph

OPSET = 20
"""The first version with GELU as one operator."""
EXAMPLE_TEXTS, EXAMPLE_TOKENS = 3, 7


class _TakingAList(nn.Module):
    """The exporter wants named arguments, and a graph's inputs vary in number."""

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.inner = graph  # The exporter has a use of its own for the name `graph`.

    def forward(self, inputs: list[Tensor]) -> tuple[Tensor, ...]:
        return self.inner(*inputs)


def convert(graph: Graph, path: Path) -> None:
    """Write the graph for any number of texts and of tokens. Weights past 2 GB go into a second file."""
    example = graph.example(EXAMPLE_TEXTS, EXAMPLE_TOKENS)
    shapes = {}
    for name in example:
        shapes[name] = {0: "texts"}
        if name in graph.inputs:
            shapes[name][1] = graph.inputs[name]
    try:
        with quiet(), torch.no_grad():
            program = torch.onnx.export(
                _TakingAList(graph).eval(),
                (list(example.values()),),
                input_names=list(example),
                output_names=graph.outputs,
                dynamic_shapes=(list(shapes.values()),),
                opset_version=OPSET,
                verbose=False,
            )
    except torch.onnx.OnnxExporterError as error:
        cause = str(error.__cause__ or error).strip().partition("\n")[0]
        raise UserError(
            f"PyTorch can't turn this model's encoder into a graph ({cause}). "
            "Use `headtohead predict`, or train with an encoder of the BERT or RoBERTa family."
        ) from error
    assert program
    # Each node would carry the stack of calls that made it, with this machine's paths.
    ClearMetadataAndDocStringPass()(program.model)
    program.save(path)


@contextmanager
def quiet() -> Iterator[None]:
    """Silence the exporter. Its notes are about its own workings, and our check tells if it did well."""
    before = logging.root.manager.disable
    logging.disable(logging.ERROR)
    try:
        with warnings.catch_warnings(action="ignore"), redirect_stderr(io.StringIO()):
            yield
    finally:
        logging.disable(before)
