import numpy as np
import onnxruntime
import pytest
import torch
from torch import nn

from headtohead.export import int8
from headtohead.export.conversion import quiet


def error_in_int8(layer, inputs, wanted, path):
    with quiet():
        torch.onnx.export(nn.Sequential(layer).eval(), (inputs,), input_names=["x"], verbose=False).save(path)
    int8.quantize(path)
    (given,) = onnxruntime.InferenceSession(path).run(None, {"x": inputs.numpy()})
    return np.median(np.abs(given - wanted.numpy()))


@pytest.mark.parametrize(
    ("widths", "huge", "size"), [((32, 32), np.s_[..., 0], 60), ((128, 32), np.s_[0, 0], -60)]
)
@torch.no_grad()
def test_one_huge_feature_or_token_costs_far_less_than_by_rounding_alone(tmp_path, widths, huge, size):
    torch.manual_seed(0)
    layer, (seen, new) = nn.Linear(*widths), torch.randn(2, 4, 50, widths[0])
    seen[huge] += size
    new[huge] += size
    wanted = layer(new)
    plain = error_in_int8(layer, new, wanted, tmp_path / "plain.onnx")

    rounded = int8.Rounded(layer)
    mean = layer(seen).mean(dim=(0, 1))
    rounded.install()
    torch.testing.assert_close(layer(seen).mean(dim=(0, 1)), mean, rtol=0, atol=1e-4)
    assert error_in_int8(layer, new, wanted, tmp_path / "mended.onnx") < plain / 3
