# Real data, with the first four layers of an encoder or a small one: hours on a CPU.
format: 1

sizes: |
  encoders:
    layers: 4  # how many of the first layers to keep; null for all
    instead: {bert-en: bert-en-tiny}

  training:
    case-factors:
      max_length: 256
      batch_size: 16
      epochs: 3
      learning_rate: 1.0e-4
      head_learning_rate: 1.0e-3
      warmup: 0.1
      precision: auto
    word-vectors:
      max_length: 256
      batch_size: 32
      epochs: 16
      learning_rate: 2.0e-3
      patience: 5
    vocabularies:
      max_length: 512
      batch_size: 64
      epochs: 2
      learning_rate: 1.0e-3
    stop-phrases:
      max_length: 256
      batch_size: 16
      epochs: 1
      learning_rate: 3.0e-4
      head_learning_rate: 1.0e-3
      keep: head-tail
    reading:
      max_length: 192
      stride: 140
      other_windows: 0.2
      batch_size: 8
      epochs: 1
      learning_rate: 1.0e-4
      head_learning_rate: 1.0e-3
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
      epochs: 1
      learning_rate: 1.0e-4
      head_learning_rate: 1.0e-3

  hardware:
    device: auto
    processes: 1

  keep_weights: first  # the first seed of each method; or all, or none

  # Verdicts beyond each method against its baseline and against linear, as {baseline: A, candidate: B}.
  comparisons:
    - {baseline: reader-two-encoders, candidate: reader-ntc-add}

datasets:
  labor: {source: cail2019-small/labor, split_by: document, split_seed: 0}
  divorce: {source: cail2019-small/divorce, split_by: document, split_seed: 0}
  loan: {source: cail2019-small/loan, split_by: document, split_seed: 0}
  divorce-paddlenlp: {source: paddlenlp/divorce, split_seed: 0}
  imdb: {source: imdb, split_seed: 0}
  limit: {source: limit, split_seed: 0}
  yelp: {source: yelp-5k, split_seed: 0}
  amazon: {source: amazon, split_seed: 0}
  cmrc: {source: cmrc2018, split_seed: 0}

grids:
  - study: case-factors
    datasets: [labor, divorce, loan]
    methods: [linear, bert-thre, bert-lstm, bert-thre-fixed, bert-lstm-beam, blend]
    seeds: 3
  - study: case-factors
    datasets: [loan]
    methods: [cnn-thre, bilstm-lstm, bert-lstm-none, bert-lstm-4lconcat, bert-lstm-4lattv, bert-lstm-3lconcat]
    seeds: 1
  - {study: stop-phrases, datasets: [imdb, limit], methods: [linear, single-task, multi-task], seeds: 3}
  - {study: stop-phrases, datasets: [yelp, amazon], methods: [linear, single-task, multi-task], seeds: 1}
  - {study: stop-phrases, datasets: [limit], methods: [masked-phrases, random-phrases], seeds: 3}
  - {study: stop-phrases, datasets: [imdb], methods: [unigram, bpe, unigram-3200, unigram-6400], seeds: 1}
  - study: clause-complexes
    datasets: [cmrc]
    methods: [linear, reader, reader-ntc, reader-ntc-joint, reader-ntc-add, reader-two-encoders]
    seeds: 1
