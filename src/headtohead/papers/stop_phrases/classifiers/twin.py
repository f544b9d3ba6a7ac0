"""The classifier's twin on padded tensors, from which an ONNX graph is made."""

from torch import Tensor

from headtohead.nn.twins import encode
from headtohead.papers.stop_phrases.classifiers.model import ClassifyModel


def twin(model: ClassifyModel, ids: Tensor, mask: Tensor, beam: int) -> tuple[Tensor, None]:
    """Return the scores [texts, classes]. A classifier generates no labels, so it has no use for `beam`."""
    summary = encode(model.encoder, ids, mask, summary_only=True).summary[0]
    return model.heads["classes"](model.heads["pooler"](summary).tanh()).softmax(dim=1), None
