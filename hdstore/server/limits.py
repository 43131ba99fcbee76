"""The bounds on one request."""

MAX_URL_BYTES = 60_000
MAX_BODY_BYTES = 1 << 20
MAX_RESPONSE_BYTES = 1 << 26
MAX_ROWS = 50_000  # in one response
MAX_PAGE_ROWS = 500  # in one HTML page
MAX_RANKED_ROWS = 1_000  # the parameter k
MAX_WORDS = 1_000  # in one list parameter
MAX_WORD_LENGTH = 10_000
MAX_SENTENCE_TOKENS = 200  # in a sentence that a request supplies
MAX_SENTENCE_LENGTH = 50_000  # characters in such a sentence
MAX_DRAWN_TOKENS = 1_000  # in a tree that is drawn
QUERY_THREADS = 16
