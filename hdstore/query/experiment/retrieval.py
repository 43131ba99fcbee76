"""Runs trials on the vectors of one variant: corruption, unbinding, and cleanup by an exact scan."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from hdstore.algebra import bind, make_symbols, unbind
from hdstore.arrays import slice_blocks
from hdstore.corpus.corpus import Corpus
from hdstore.corpus.ranges import TokenRanges
from hdstore.progress import ignore_progress
from hdstore.query.contexts import decode_path_role
from hdstore.query.experiment.theory import predict_probe_noise
from hdstore.query.experiment.trials import RoleKey, Trial, WordKey
from hdstore.vectors.variant import Variant
from hdstore.vectors.variant_vectors import build_variant_vectors

_COMPONENTS_PER_BLOCK = 1 << 23  # of the candidates' symbols, on each thread
_BYTES_PER_COMPONENT = 20  # a trial has a float32 query, and up to two int64 memory vectors


class Outcome(NamedTuple):
    is_correct: bool
    predicted: float
    limit: float


@dataclass(frozen=True)
class Retrieval:
    corpus: Corpus
    within: TokenRanges | None
    candidates: list[str]
    variant: Variant
    corruption: float

    def run_trials(self, trials: list[Trial]) -> Iterator[Outcome]:
        """Yield the outcome of each trial, in order."""
        dim = self.variant.dim
        trial_bytes = _BYTES_PER_COMPONENT * dim + 4 * len(self.candidates)
        rng = np.random.default_rng(0)
        batch_size = max(self.corpus.resources.get_budget("experiment_trials") // trial_bytes, 1)
        for part in slice_blocks(len(trials), batch_size):
            queries = self._build_queries(trials[part], rng)
            for trial, query, scores in zip(trials[part], queries, self._score_candidates(queries), strict=True):
                best_accepted = scores[trial.accepted].max()
                scores[trial.accepted] = -np.inf
                scores[trial.excluded] = -np.inf
                gain = (1 - 2 * self.corruption) ** (2 if isinstance(trial.key, WordKey) else 1)
                if trial.powers:
                    noise = predict_probe_noise(*trial.powers, dim, self.corruption)
                else:
                    noise = float(np.linalg.norm(query.astype(np.float64))) / dim
                predicted = trial.true_scores.predict_accuracy(gain, noise)
                yield Outcome(best_accepted > scores.max(), predicted, trial.true_scores.compute_limit(gain))

    def _build_queries(self, trials: list[Trial], rng: np.random.Generator) -> np.ndarray:
        """Return a float32 row for each trial, on a scale on which cleanup estimates the true scores."""
        variant = self.variant
        key_word_ids = [trial.key.a_id for trial in trials if isinstance(trial.key, WordKey)]
        word_ids = np.unique([trial.word_id for trial in trials] + key_word_ids)
        vectors = build_variant_vectors(self.corpus, word_ids, variant, self.within, ignore_progress)

        def read_memory(word_id: int) -> np.ndarray:
            vector = vectors[np.searchsorted(word_ids, word_id)].astype(np.float64)
            return np.where(rng.random(variant.dim) < self.corruption, -vector, vector) if self.corruption else vector

        queries = np.empty((len(trials), variant.dim), np.float32)
        for row, trial in enumerate(trials):
            if isinstance(trial.key, WordKey):
                b = self.corpus.get_strings("word")[trial.key.b_id]
                symbol = make_symbols(self.corpus.settings, "word", [b], variant.dim)[0]
                key = unbind(read_memory(trial.key.a_id), symbol, binding=variant.binding)
            else:
                key = self._bundle_roles(trial.key)
            query = unbind(read_memory(trial.word_id), key, binding=variant.binding)
            if variant.binding == "convolution":  # `unbind` divided by the key's squared length, not by one role's
                query *= np.square(key).sum() / variant.dim ** len(variant.role_kinds)
            queries[row] = query
        return queries

    def _bundle_roles(self, key: RoleKey) -> np.ndarray:
        variant = self.variant
        identity = np.ones(variant.dim) if variant.binding == "multiplication" else np.eye(1, variant.dim)[0]
        total = np.zeros(variant.dim)
        for number, weight in zip(key.roles.tolist(), key.weights.tolist(), strict=True):
            role = decode_path_role(self.corpus, number)
            texts = {"tag": role.tag, "path": role.path.code}
            symbols = [
                make_symbols(self.corpus.settings, kind, [texts[kind]], variant.dim)[0] for kind in variant.role_kinds
            ]
            total += weight * bind(*(symbols or [identity]), binding=variant.binding)
        return total

    def _score_candidates(self, queries: np.ndarray) -> np.ndarray:
        """Return the inner products with the candidates' symbols, shape (queries, candidates)."""
        dim = self.variant.dim
        scores = np.empty((len(queries), len(self.candidates)), np.float32)

        def score_block(part: slice) -> None:
            symbols = make_symbols(self.corpus.settings, "word", self.candidates[part], dim)
            scores[:, part] = queries @ symbols.astype(np.float32).T

        block_size = min(_COMPONENTS_PER_BLOCK // dim, 1024)
        self.corpus.resources.run_all(score_block, slice_blocks(len(self.candidates), block_size))
        return scores
