"""The `options` in methods.yaml of the paper's two encoders over word vectors."""

from typing import ClassVar

from pydantic import Field, PositiveInt

from headtohead.experiment.code import Part
from headtohead.experiment.settings.methods import EncoderOptions


class CnnOptions(EncoderOptions):
    network: ClassVar = "headtohead.encoders.cnn:CNN"
    part: ClassVar = Part("headtohead.papers.case_factors.cnn", "1e91adfeb2d962b5")

    windows: list[PositiveInt] | None = Field(default=None, min_length=1)
    filters: PositiveInt | None = None


class BiLstmOptions(EncoderOptions):
    network: ClassVar = "headtohead.encoders.bilstm:BiLSTM"
    part: ClassVar = Part("headtohead.papers.case_factors.bilstm", "7303c290a8e76967")

    hidden: PositiveInt | None = None
