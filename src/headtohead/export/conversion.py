"""Write a graph as an ONNX file."""

import io
import logging
import warnings
from collections.abc import Iterator
from contextlib import contextmanager, redirect_stderr
from pathlib import Path

import torch
from onnx_ir.passes.common import ClearMetadataAndDocStringPass

from headtohead.errors import UserError
from headtohead.export.graphs import Graph

OPSET = 20
"""The first version with GELU as one operator."""
EXAMPLE_TEXTS, EXAMPLE_TOKENS = 3, 7
LENGTHS = {"sentence": "sentence_tokens", "term": "terms"}
"""The name of an input's second dimension, by how the input's name starts."""


def convert(graph: Graph, path: Path) -> None:
    """Write the graph for any number of texts and of tokens. Weights past 2 GB go into a second file."""
    example = graph.example(EXAMPLE_TEXTS, EXAMPLE_TOKENS)
    shapes = {}
    for name, tensor in example.items():
        shapes[name] = {0: "texts"}
        if tensor.shape[1] == EXAMPLE_TOKENS:
            shapes[name][1] = LENGTHS.get(name.partition("_")[0], "tokens")
    try:
        with quiet(), torch.no_grad():
            program = torch.onnx.export(
                graph.eval(),
                kwargs=example,
                input_names=list(example),
                output_names=graph.outputs,
                dynamic_shapes=shapes,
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
