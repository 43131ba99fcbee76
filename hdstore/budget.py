"""The memory budget: the share that each use of memory may take, and the uses that coincide.

`Resources.get_budget(use)` converts a share to bytes. The shares of each stage sum to at most 1.
"""

LIBRARY_BYTES = 5 * 10**8  # Python, NumPy, numba, FAISS and SQLite, with their buffers; the shares divide the rest

SHARES = {
    # Held by an open store.
    "mapped_file": 0.08,  # the resident pages of each mapped file
    "lexicon_text": 0.1,  # the distinct strings: encoded, decoded and indexed
    "lexicon_caches": 0.08,  # past this, the lexicon's dictionaries are freed before a large batch
    "analogy_cache": 0.05,  # the neighborhoods of recent words
    "reduced_fillers": 0.1,  # the thesaurus in few dimensions; rarer words are left out
    # Importing.
    "staged_blocks": 0.05,  # compressed sentences; more spill to disk
    "stream_group": 0.1,  # sentences that arrived on a pipe together
    "parser_workers": 0.5,  # the processes that tokenize or parse raw text
    "interning_round": 0.05,
    "interning_jobs": 0.02,
    "postings_run": 0.2,
    "cluster_shard": 0.3,
    "encoder_batch": 0.3,  # token records and their tree table
    "encoder_terms": 0.05,
    "encoder_symbols": 0.16,
    "encoder_sums": 0.1,
    "memory_vectors": 0.1,  # vectors that are read or summed on request
    # Returning a matrix of vectors. The shares of the work that fills it are of the memory that it leaves.
    "vector_matrix": 0.85,
    "convolution_terms": 0.12,
    "convolution_spectra": 0.4,
    "experiment_trials": 0.1,  # the queries and the scores of one batch
    # Building the thesaurus.
    "thesaurus_batch": 0.21,
    "thesaurus_jobs": 0.002,
    "thesaurus_counts": 0.6,
    "thesaurus_columns": 0.22,
    "thesaurus_vectors": 0.6,
    "context_slots": 0.5,  # the sample from which the context model is fitted
    # Querying.
    "matcher": 0.2,  # the partial matches of a Grew request
    "misc_column": 0.1,
    "phrase_window": 0.02,  # the matches of one window, if every token starts one
    "groups": 0.3,
    "result_ids": 0.15,  # the token ids of a concordance
    "sort_keys": 0.45,
    "eager_rows": 0.25,  # a longer result is lazy
    "lazy_page": 0.1,
    "occurrence_jobs": 0.25,
    "occurrence_vectors": 0.3,  # a matrix that is returned whole
    "change_samples": 0.2,  # the sampled occurrences of the words that are compared in one scan
    "sketch_pairs": 0.2,  # more are found a second time, not kept
}

_SCANNING = ("mapped_file", "lexicon_text")  # the token file
_WRITING = (*_SCANNING, "mapped_file", "lexicon_caches", "staged_blocks")  # and one other file
_QUERYING = (*_SCANNING, "mapped_file", "lexicon_caches", "analogy_cache")

STAGES = {
    "reading": (*_WRITING, "stream_group", "parser_workers"),
    "interning": (*_WRITING, "encoder_batch", "interning_round", "interning_jobs", "postings_run"),
    "sharding": (*_WRITING, "cluster_shard"),
    "encoding": (*_WRITING, "encoder_batch", "encoder_terms", "encoder_symbols", "encoder_sums"),
    "summing vectors": (*_SCANNING, "memory_vectors", "encoder_batch", "encoder_symbols", "encoder_sums"),
    "returning vectors": ("vector_matrix",),
    "convolving": (*_SCANNING, "encoder_batch", "convolution_terms", "convolution_spectra"),
    "running trials": (*_SCANNING, "experiment_trials", "encoder_batch", "encoder_symbols", "encoder_sums"),
    "counting contexts": (*_SCANNING, "thesaurus_batch", "thesaurus_jobs", "thesaurus_counts"),
    "weighting contexts": (*_SCANNING, "thesaurus_counts", "thesaurus_columns"),
    "factorizing": (*_SCANNING, "thesaurus_vectors"),
    "fitting contexts": (*_QUERYING, "context_slots"),
    "matching": (*_QUERYING, "matcher", "misc_column", "phrase_window", "result_ids"),
    "grouping": (*_QUERYING, "matcher", "misc_column", "groups"),
    "sorting": (*_QUERYING, "result_ids", "sort_keys"),
    "loading rows": (*_QUERYING, "result_ids", "eager_rows", "lazy_page"),
    "comparing uses": (*_QUERYING, "reduced_fillers", "change_samples", "occurrence_jobs"),
    "encoding occurrences": (*_QUERYING, "occurrence_vectors", "occurrence_jobs"),
    "listing occurrences": (*_QUERYING, "occurrence_vectors", "eager_rows"),
    "sketching": (*_QUERYING, "sketch_pairs", "sketch_pairs"),  # a comparison has two profiles
}
