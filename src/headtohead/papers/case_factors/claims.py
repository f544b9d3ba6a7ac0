"""What the paper claims. Each claim is about the mean over its three domains."""

from headtohead.papers.case_factors.published import DECODERS, DOMAINS, ENCODERS, FUSIONS
from headtohead.papers.paper import Claim

NO_ROBERTA = "It needs the encoder hfl/chinese-roberta-wwm-ext, which we have not run."

CLAIMS = (
    Claim(
        "With BERT, fusing layers and generating the labels beats thresholds",
        DECODERS,
        baseline="bert-thre",
        candidate="bert-lstm",
        metric="macro_f1",
        domains=DOMAINS,
    ),
    Claim(
        "Attention over the last three layers beats the last layer alone",
        FUSIONS,
        baseline="bert-lstm-none",
        candidate="bert-lstm",
        metric="average",
        domains=DOMAINS,
    ),
    Claim(
        "BERT beats a BiLSTM as the encoder",
        ENCODERS,
        baseline="bilstm-lstm",
        candidate="bert-lstm",
        metric="average",
        domains=DOMAINS,
    ),
    Claim(
        "With RoBERTa, fusing layers and generating the labels beats thresholds",
        DECODERS,
        baseline="roberta-thre",
        candidate="roberta-lstm",
        metric="macro_f1",
        domains=DOMAINS,
        obstacle=NO_ROBERTA,
    ),
    Claim(
        "The whole method, with RoBERTa, beats BERT with thresholds",
        DECODERS,
        baseline="bert-thre",
        candidate="roberta-lstm",
        metric="macro_f1",
        domains=DOMAINS,
        obstacle=NO_ROBERTA,
    ),
)
