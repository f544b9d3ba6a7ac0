format: 1

# A name on the Hugging Face hub, with an optional `revision`; a folder; or your own package.module:Class.
encoders:
  # Without lower-casing, this tokenizer turns every Latin capital into [UNK].
  bert: {source: google-bert/bert-base-chinese, lowercase: true}
  wwm: {source: hfl/chinese-bert-wwm, lowercase: true}
  xlnet: {source: hfl/chinese-xlnet-base}
  roberta: {source: hfl/chinese-roberta-wwm-ext, lowercase: true}
  # Over Word2Vec vectors that are trained on the training text. `vectors: FILE` takes yours.
  cnn: {source: "built-in:cnn", options: {windows: [3, 4, 5], filters: 100}}
  bilstm: {source: "built-in:bilstm", options: {hidden: 256}}
  bert-en: {source: google-bert/bert-base-uncased}
  bert-en-tiny: {source: google/bert_uncased_L-2_H-128_A-2}
  # For frozen embeddings
  sentences-en: {source: intfloat/e5-small-v2, revision: ffb93f3bd4047442299a41ebb6fa998a38507c52}
  sentences-topics: {source: sentence-transformers/all-MiniLM-L6-v2}
  sentences-zh: {source: google-bert/bert-base-chinese, lowercase: true}
  sentences-any: {source: sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2}
  sample: {source: "built-in:sample"}

# Stop phrases: n-grams of subwords that together hold this share of all in the training text.
phrases:
  frequent: {pick: frequent, coverage: 0.05, shortest: 1, longest: 10}
  random: {pick: random, coverage: 0.05, shortest: 1, longest: 10}

# SentencePiece vocabularies. `phrases` adds that many of the most frequent, as single tokens.
tokenizers:
  unigram: {kind: unigram, size: 35200}
  bpe: {kind: bpe, size: 35200, across_words: true}
  unigram-3200: {kind: unigram, size: 32000, phrases: 3200}
  unigram-6400: {kind: unigram, size: 32000, phrases: 6400}

# Clause parsers. `corpus: FILE` adds your own labels, in newline-indent notation or as JSON Lines.
parsers:
  ntc: {silver: true, treebank: ud-gsdsimp, repeats: 3, training: parsing}

# Changing `train` trains a method's runs again. Changing `decide` only scores them again.
# `training` names a block of params.yaml, which holds the sizes.
methods:
  linear:
    title: Linear
    train: {model: linear, characters: true, calibrated: true, class_weights: [none, balanced]}
    decide: {rule: tuned}

  # A linear model on the embeddings of frozen encoders, alone and with the words
  frozen:
    title: Frozen
    baseline: linear
    train: {model: frozen, encoder: sentences-en, class_weights: [none, balanced]}
    decide: {rule: tuned}

  frozen-blend:
    title: Frozen + words
    baseline: linear
    train: {model: frozen, encoder: sentences-en, more_encoders: [sentences-topics], words: true, class_weights: [none, balanced]}
    decide: {rule: tuned}

  frozen-blend-topics:
    title: Frozen (topics) + words
    baseline: linear
    train: {model: frozen, encoder: sentences-topics, words: true, class_weights: [none, balanced]}
    decide: {rule: tuned}

  frozen-zh:
    title: Frozen (Chinese)
    baseline: linear
    train: {model: frozen, encoder: sentences-zh, class_weights: [none, balanced]}
    decide: {rule: tuned}

  frozen-blend-zh:
    title: Frozen + words (Chinese)
    baseline: linear
    train: {model: frozen, encoder: sentences-zh, words: true, class_weights: [none, balanced]}
    decide: {rule: tuned}

  # The same, after the upper half of the first encoder has been trained
  finetuned:
    title: Fine-tuned + words
    baseline: frozen-blend
    train: {model: finetuned, encoder: sentences-en, more_encoders: [sentences-topics], class_weights: [none, balanced], training: finetuning}
    decide: {rule: tuned}

  finetuned-zh:
    title: Fine-tuned + words (Chinese)
    baseline: frozen-blend-zh
    train: {model: finetuned, encoder: sentences-zh, class_weights: [none, balanced], training: finetuning}
    decide: {rule: tuned}

  # A paper's network, mixed with the embeddings and the words
  single-task-blend:
    title: Single-task + frozen + words
    baseline: single-task
    train: {model: blend, task: classify, method: single-task, encoder: sentences-en, characters: true, calibrated: true, class_weights: [none, balanced]}
    decide: {rule: tuned}

  bert-thre-blend:
    title: BERT-thre + frozen + words
    baseline: bert-thre
    train: {model: blend, method: bert-thre, encoder: sentences-zh, characters: true, calibrated: true, class_weights: [none, balanced]}
    decide: {rule: tuned}

  # Case factors: the decoders of Table 4
  bert-thre:
    title: BERT-thre
    baseline: linear
    train: {model: neural, encoder: bert, fusion: none, decoder: thre, training: case-factors}
    decide: {rule: search, steps: 100, window: 10}

  bert-lstm:
    title: BERT-LSTM
    baseline: bert-thre
    train: {model: neural, encoder: bert, fusion: 3Lattv, decoder: lstm, training: case-factors}
    decide: {rule: generated}

  roberta-thre:
    title: RoBERTa-thre
    baseline: bert-thre
    train: {model: neural, encoder: roberta, fusion: none, decoder: thre, training: case-factors}
    decide: {rule: search}

  roberta-lstm:
    title: RoBERTa-LSTM
    baseline: roberta-thre
    train: {model: neural, encoder: roberta, fusion: 3Lattv, decoder: lstm, training: case-factors}
    decide: {rule: generated}

  # Case factors: the other encoders of Table 3
  cnn-thre:
    title: CNN-thre
    baseline: linear
    train: {model: neural, encoder: cnn, decoder: thre, training: word-vectors}
    decide: {rule: search}

  bilstm-lstm:
    title: BiLSTM-LSTM
    baseline: cnn-thre
    train: {model: neural, encoder: bilstm, decoder: lstm, training: word-vectors}
    decide: {rule: generated}

  wwm-lstm:
    title: WWM-LSTM
    baseline: bert-lstm
    train: {model: neural, encoder: wwm, fusion: 3Lattv, decoder: lstm, training: case-factors}
    decide: {rule: generated}

  xlnet-lstm:
    title: XLNet-LSTM
    baseline: bert-lstm
    train: {model: neural, encoder: xlnet, fusion: 3Lattv, decoder: lstm, training: case-factors}
    decide: {rule: generated}

  # Case factors: the fusions of Table 5. The first differs from bert-thre in its decoder alone.
  bert-lstm-none:
    title: BERT-LSTM without fusion
    baseline: bert-thre
    train: {model: neural, encoder: bert, fusion: none, decoder: lstm, training: case-factors}
    decide: {rule: generated}

  bert-lstm-4lconcat:
    title: BERT-LSTM 4Lconcat
    baseline: bert-lstm-none
    train: {model: neural, encoder: bert, fusion: 4Lconcat, decoder: lstm, training: case-factors}
    decide: {rule: generated}

  bert-lstm-4lattv:
    title: BERT-LSTM 4Lattv
    baseline: bert-lstm-none
    train: {model: neural, encoder: bert, fusion: 4Lattv, decoder: lstm, training: case-factors}
    decide: {rule: generated}

  bert-lstm-3lconcat:
    title: BERT-LSTM 3Lconcat
    baseline: bert-lstm-none
    train: {model: neural, encoder: bert, fusion: 3Lconcat, decoder: lstm, training: case-factors}
    decide: {rule: generated}

  # Case factors: not in the paper's tables
  bert-thre-fixed:
    title: BERT-thre at 0.5
    baseline: bert-thre
    train: {model: shared, method: bert-thre}
    decide: {rule: fixed, threshold: 0.5}

  bert-thre-weighted:
    title: BERT-thre with class weights
    baseline: bert-thre
    train: {model: neural, encoder: bert, decoder: thre, class_weights: sqrt, training: case-factors}
    decide: {rule: search}

  bert-lstm-beam:
    title: BERT-LSTM with a beam
    baseline: bert-lstm
    train: {model: shared, method: bert-lstm}
    decide: {rule: generated, beam: 5}

  bert-lstm-binary:
    title: BERT-LSTM with the printed loss
    baseline: bert-lstm
    train: {model: neural, encoder: bert, fusion: 3Lattv, decoder: lstm, loss: binary, training: case-factors}
    decide: {rule: generated}

  blend:
    title: Blend
    baseline: bert-lstm
    train: {model: blend, method: bert-lstm, c: [0.03, 0.1, 0.3, 1, 3, 10], class_weights: [none, balanced]}
    decide: {rule: search}

  # Stop phrases: the vocabularies of Table 1
  unigram:
    title: Unigram
    baseline: linear
    train: {model: scratch, tokenizer: unigram, training: vocabularies}

  bpe:
    title: BPE across words
    baseline: unigram
    train: {model: scratch, tokenizer: bpe, training: vocabularies}

  unigram-3200:
    title: Unigram + 3,200 phrases
    baseline: unigram
    train: {model: scratch, tokenizer: unigram-3200, training: vocabularies}

  unigram-6400:
    title: Unigram + 6,400 phrases
    baseline: unigram
    train: {model: scratch, tokenizer: unigram-6400, training: vocabularies}

  # Stop phrases: Tables 3 and 4. The baseline has its phrases only so that its attention can be measured.
  single-task:
    title: Single-task
    baseline: linear
    train: {model: classifier, encoder: bert-en, phrases: frequent, training: stop-phrases}

  multi-task:
    title: Multi-task
    baseline: single-task
    train: {model: classifier, encoder: bert-en, phrases: frequent, tag_weight: 1, training: stop-phrases}

  # Stop phrases: not in the paper's tables
  masked-phrases:
    title: Masked phrases
    baseline: multi-task
    train: {model: classifier, encoder: bert-en, phrases: frequent, tag_weight: 1, mask_weight: 1, training: stop-phrases}

  random-phrases:
    title: Random phrases
    baseline: multi-task
    train: {model: classifier, encoder: bert-en, phrases: random, tag_weight: 1, training: stop-phrases}

  # Clause complexes: the readers of Table 4. `clauses` says how the clause task helps.
  reader:
    title: BERT reader
    baseline: linear
    train: {model: reader, encoder: bert, training: reading}

  reader-ntc:
    title: BERT_NTC
    baseline: reader
    train: {model: reader, encoder: bert, clauses: first, parser: ntc, training: reading}

  reader-ntc-joint:
    title: BERT_NTC/MRC
    baseline: reader
    train: {model: reader, encoder: bert, clauses: joint, parser: ntc, training: reading}

  reader-ntc-add:
    title: BERT_NTC_add_MRC
    baseline: reader
    train: {model: reader, encoder: bert, clauses: added, parser: ntc, training: reading}

  roberta-reader:
    title: RoBERTa_wwm_ext reader
    baseline: reader
    train: {model: reader, encoder: roberta, training: reading}

  roberta-reader-ntc-add:
    title: RoBERTa_wwm_ext_NTC_add_MRC
    baseline: roberta-reader
    train: {model: reader, encoder: roberta, clauses: added, parser: ntc, training: reading}

  # Clause complexes: not in the paper. Its second encoder never saw the clause task.
  reader-two-encoders:
    title: Two-encoder control
    baseline: reader
    train: {model: reader, encoder: bert, clauses: control, training: reading}
