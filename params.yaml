format: 1
profile: sample

encoders:
  use: sample  # in place of the encoder that each method names

training:
  case-factors:
    max_length: 64
    batch_size: 16
    epochs: 6
    learning_rate: 1.0e-3
    head_learning_rate: 3.0e-3
    warmup: 0.1
    precision: auto

hardware:
  device: auto
  processes: 1

keep_weights: first  # the first seed of each method, or all

# Verdicts beyond each method against its baseline and against linear, as {baseline: A, candidate: B}.
comparisons: []

# The data sets, then a line per run. `headtohead add` writes both; a run needs all four keys.
datasets:
  sample-cases: {source: sample-cases, split_by: document, split_seed: 0}
runs:
  sample-cases-linear-s1: {dataset: sample-cases, method: linear, seed: 1, needs: data/prepared/sample-cases}
  sample-cases-bert-thre-s1: {dataset: sample-cases, method: bert-thre, seed: 1, needs: data/prepared/sample-cases}
  sample-cases-bert-thre-s2: {dataset: sample-cases, method: bert-thre, seed: 2, needs: data/prepared/sample-cases}
  sample-cases-bert-thre-s3: {dataset: sample-cases, method: bert-thre, seed: 3, needs: data/prepared/sample-cases}
  sample-cases-bert-lstm-s1: {dataset: sample-cases, method: bert-lstm, seed: 1, needs: data/prepared/sample-cases}
  sample-cases-bert-lstm-s2: {dataset: sample-cases, method: bert-lstm, seed: 2, needs: data/prepared/sample-cases}
  sample-cases-bert-lstm-s3: {dataset: sample-cases, method: bert-lstm, seed: 3, needs: data/prepared/sample-cases}
