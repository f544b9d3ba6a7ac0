# The complete data, with the papers' encoders and settings: for GPUs.
format: 1

sizes: |
  encoders:
    layers: null  # all

  training:
    case-factors:
      max_length: 512
      batch_size: 16
      epochs: 3
      learning_rate: 4.0e-5
      head_learning_rate: 4.0e-5
      warmup: 0.1
      pooler: pretrained
      precision: auto
    word-vectors:
      max_length: 256
      batch_size: 64
      epochs: 128
      learning_rate: 1.0e-3
    vocabularies:
      max_length: 512
      batch_size: 64
      epochs: 60
      learning_rate: 1.0e-3
    stop-phrases:
      max_length: 512
      batch_size: 16
      epochs: 30
      learning_rate: 2.0e-5
      pooler: pretrained
    reading:
      max_length: 512
      batch_size: 8
      epochs: 2
      learning_rate: 3.0e-5
    finetuning:
      max_length: 256
      keep: head-tail
      batch_size: 16
      epochs: 3
      learning_rate: 1.0e-4
      head_learning_rate: 1.0e-3
    parsing:
      max_length: 512
      batch_size: 8
      epochs: 2
      learning_rate: 3.0e-5
      head_learning_rate: 1.0e-3

  hardware:
    device: auto
    processes: 1

  keep_weights: first  # the first seed of each method; or all, or none

  # Verdicts beyond each method against its baseline and against linear, as {baseline: A, candidate: B}.
  comparisons:
    - {baseline: bert-lstm-none, candidate: bert-lstm}
    - {baseline: reader-two-encoders, candidate: reader-ntc-add}

datasets:
  labor: {source: cail2019/labor, split_by: document, split_seed: 0}
  divorce: {source: cail2019/divorce, split_by: document, split_seed: 0}
  loan: {source: cail2019/loan, split_by: document, split_seed: 0}
  divorce-paddlenlp: {source: paddlenlp/divorce, split_seed: 0}
  imdb: {source: imdb, split_seed: 0}
  limit: {source: limit, split_seed: 0}
  yelp: {source: yelp, split_seed: 0}
  amazon: {source: amazon, split_seed: 0}
  cmrc: {source: cmrc2018, split_seed: 0}

grids:
  - study: case-factors
    datasets: [labor, divorce, loan]
    methods: [
      linear, bert-thre, bert-lstm, roberta-thre, roberta-lstm, cnn-thre, bilstm-lstm, wwm-lstm, xlnet-lstm,
      bert-lstm-none, bert-lstm-4lconcat, bert-lstm-4lattv, bert-lstm-3lconcat, bert-thre-fixed, blend,
    ]
    seeds: 5
  - study: stop-phrases
    datasets: [amazon, imdb, limit, yelp]
    methods: [linear, single-task, multi-task, masked-phrases, random-phrases]
    seeds: 5
  - {study: stop-phrases, datasets: [imdb], methods: [unigram, bpe, unigram-3200, unigram-6400], seeds: 5}
  - study: clause-complexes
    datasets: [cmrc]
    methods: [
      linear, reader, reader-ntc, reader-ntc-joint, reader-ntc-add, reader-two-encoders,
      roberta-reader, roberta-reader-ntc-add,
    ]
    seeds: 5
