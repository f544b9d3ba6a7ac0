"""Settings dump the same in every release, so that a new key outdates no stored run."""

from typing import Any

from pydantic import BaseModel, SerializerFunctionWrapHandler, model_serializer

_NETWORK = "training overrides class_weights model"
_EMBEDDING = "c class_weights max_features characters calibrated encoder layers max_length model words"

FIRST_KEYS = {
    "Plan": "task seed recipe training rates encoder data code step parent parser keep_weights not_run",
    "StepPlan": "settings files encoder data code not_run",
    "EncoderPlan": "name digest layers lowercase network options",
    "Training": "max_length keep stride batch_size accumulation epochs patience head_learning_rate "
    "weight_decay warmup clip_norm dropout gradient_checkpointing precision learning_rate",
    "Neural": f"{_NETWORK} encoder fusion decoder head_width loss beams options",
    "Classifier": f"{_NETWORK} encoder phrases tag_weight mask_weight mask_share",
    "Scratch": f"{_NETWORK} tokenizer layers width heads",
    "Reading": f"{_NETWORK} encoder clauses parser freeze longest_answer",
    "Linear": "c class_weights max_features model",
    "Blend": "c class_weights max_features model method",
    "Frozen": _EMBEDDING,
    "Finetuned": f"training overrides {_EMBEDDING} trained_layers",
    "Answers": "model path column",
    "Estimator": "model estimator folder",
    "Parsing": f"silver treebank corpus repeats {_NETWORK}",
    "ClauseLabels": "silver treebank corpus repeats",
    "Phrases": "pick coverage shortest longest",
    "Vocabulary": "kind size across_words phrases longest",
    "Search": "rule steps window",
    "Fixed": "rule threshold",
    "Tuned": "rule",
    "Generated": "rule beam",
    "Dataset": "source split_by split_seed max_documents clean",
    "OwnFile": "source task read split_seed max_rows",
    "ReadOptions": "task text label question id group label_separator format encoding delimiter quotes "
    "sheet header",
}
"""By class, the keys that it was first released with. Add a line for a new class, and never change one."""


class Stored(BaseModel):
    """A dump leaves out a later key while that is at its default, which must mean what was done before."""

    @model_serializer(mode="wrap")
    def _as_first_released(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        content: dict[str, Any] = dump(self)
        if not (first := FIRST_KEYS.get(type(self).__name__)):
            return content
        later = (
            key
            for key, field in type(self).model_fields.items()
            if getattr(self, key) != field.get_default(call_default_factory=True)
        )
        return {key: content[key] for key in (*first.split(), *later) if key in content}
