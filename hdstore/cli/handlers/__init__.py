"""The handlers of the commands that need their own output or extra options. The modules follow those of `store/`.

All of them are imported at start-up: import anything slow inside the function that uses it.
"""

from hdstore.cli.handlers import change, corpus, demo, documents, embeddings, interactive, writing

__all__ = ["change", "corpus", "demo", "documents", "embeddings", "interactive", "writing"]
