"""Limits on input. A sentence's pairs grow with the square of its length, so it cannot be unbounded."""

MAX_TOKENS = 10_000  # in one sentence
MAX_DEPTH = 6_000  # levels of one tree
MAX_FORK = 100_000  # product of the depths of two branches that meet; it bounds the distinct path codes
MAX_BRACKETS = 100_000  # in one tree, traces included
MAX_WORD_BYTES = 10_000  # in a word, lemma, tag or label
MAX_TEXT_BYTES = 1 << 24  # in one line, and in the text of one sentence
MAX_TABLE_BYTES = 1 << 26  # in a word list, test set or metadata table
MAX_QUESTIONS = 2_000_000  # that the word pairs of one test set expand to
MAX_LABELS = 65_535  # distinct tags and relations in a store
MAX_BATCH_BYTES = 1 << 21  # a batch of sentences ends with the sentence that reaches this size


MAX_CONTEXT = 100  # neighboring sentences on each side of a result's row
MAX_SENSES = 20  # that a query may request
