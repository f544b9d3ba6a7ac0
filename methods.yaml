format: 1

# A name on the Hugging Face hub, with an optional `revision`, or a folder.
encoders:
  # Without lower-casing, this tokenizer turns every Latin capital into [UNK].
  bert: {source: google-bert/bert-base-chinese, lowercase: true}
  sample: {source: "built-in:sample"}

# Changing `train` trains a method's runs again. Changing `decide` only scores them again.
# `training` names a block of params.yaml, which holds the sizes.
methods:
  linear:
    title: Linear
    task: multilabel
    train: {model: linear, c: [0.03, 0.1, 0.3, 1, 3, 10], class_weights: [none, balanced]}
    decide: {rule: fixed, threshold: 0.5}

  bert-thre:
    title: BERT-thre
    task: multilabel
    baseline: linear
    train: {model: neural, encoder: bert, fusion: none, decoder: thre, training: case-factors}
    decide: {rule: search, steps: 100, window: 10}

  bert-lstm:
    title: BERT-LSTM
    task: multilabel
    baseline: bert-thre
    train: {model: neural, encoder: bert, fusion: 3Lattv, decoder: lstm, training: case-factors}
    decide: {rule: generated}
