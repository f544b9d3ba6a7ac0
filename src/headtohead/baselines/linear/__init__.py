"""The cheap methods: ridge regressions on a text's terms, its frozen embeddings, or both."""
