"""A reader's twin on padded tensors, from windows of a passage to the best span in each."""

import torch
from torch import Tensor
from torch.nn.functional import pad

from headtohead.experiment.settings.training import question_room
from headtohead.nn.encoders.spans import IMPOSSIBLE
from headtohead.nn.graphs import TOKEN_INPUTS, Graph
from headtohead.nn.twins import encode
from headtohead.papers.clause_complexes.readers.loading import LoadedReader


class ReaderGraph(Graph):
    inputs = TOKEN_INPUTS | {"token_type_ids": "tokens"}
    outputs = ("spans", "log_probabilities")
    """The answer's first and last token [windows, 2], and its score [windows]."""

    def __init__(self, loaded: LoadedReader) -> None:
        super().__init__()
        self.reader, self.tokenizers = loaded.reader, {"tokenizer": loaded.tokenizer}
        before, between, after = loaded.tokenizer.pair_frame
        self.settings = {
            "before": before,
            "between": between,
            "after": after,
            "max_length": loaded.saved.max_length,
            "stride": loaded.saved.stride,
            "question": question_room(loaded.saved.max_length),
        }

    def example(self, texts: int, tokens: int) -> dict[str, Tensor]:
        inputs = super().example(texts, tokens)
        passages = torch.tensor([[1, 3]] * texts)
        return inputs | {"token_type_ids": torch.zeros_like(inputs["input_ids"]), "passages": passages}

    def forward(
        self, input_ids: Tensor, attention_mask: Tensor, token_type_ids: Tensor, passages: Tensor
    ) -> tuple[Tensor, Tensor]:
        """Return each window's best span [windows, 2] in tokens, and its log probability [windows].

        `passages` [windows, 2] is where the passage's tokens start and end in each window.
        """
        reader, position = self.reader, torch.arange(input_ids.shape[1])
        first, end = passages[:, :1], passages[:, 1:]
        encoded = encode(reader.encoder, input_ids, attention_mask != 0, token_type_ids)
        summary, states = encoded.summary[0], encoded.states[0]
        if reader.clause_encoder:
            shared = position <= end
            clauses = encode(reader.clause_encoder, input_ids, shared)
            summary, states = summary + clauses.summary[0], states + clauses.states[0] * shared[..., None]
        outside = (position < first) | (position >= end)
        scores = reader.head(states).masked_fill(outside[..., None], IMPOSSIBLE)
        pointers = torch.cat([reader.head(summary)[:, None], scores], dim=1).log_softmax(dim=1)[:, 1:]

        longest = reader.longest_answer
        ends = pad(pointers[..., 1], (0, longest - 1), value=-torch.inf)
        totals = pointers[..., :1] + ends[:, position[:, None] + torch.arange(longest)]
        score, best = totals.flatten(1).max(dim=1)
        first_token, more_tokens = best // longest, best % longest
        return torch.stack([first_token, first_token + more_tokens], dim=1), score
