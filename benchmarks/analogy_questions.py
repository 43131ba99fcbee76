"""The analogy benchmark's questions: seven groups, each split into a fitting half and a held-out half."""

import random
import zlib
from collections import Counter, defaultdict
from collections.abc import Container, Iterable
from itertools import permutations
from pathlib import Path
from typing import TypeVar

import hdstore
from hdstore.readers.test_sets import Question, read_test_set

BATS_GROUPS = {"I": "Inflection", "D": "Derivation", "E": "Encyclopedic", "L": "Lexicographic"}
GROUPS = (*BATS_GROUPS.values(), "Google semantic", "Google syntactic", "Relational")
MIN_COUNT = 5
SEED = 0
_RELATIONAL_PATH = Path(__file__).parent / "data" / "relational-analogies.tsv"
_PAIRS_PATH = _RELATIONAL_PATH.with_name("everyday-pairs.tsv")
_EVERYDAY_PATH = _RELATIONAL_PATH.with_name("everyday-questions.tsv")
_SERIES_PATH = _RELATIONAL_PATH.with_name("series.tsv")
_QUESTIONS_PER_RELATION = 60
_QUESTIONS_PER_GOOGLE_GROUP = 400
_MIN_PAIRS_PER_CHANGE = 5

Item = TypeVar("Item")
Groups = dict[str, list[Question]]


def is_fitting_word(word: str) -> bool:
    return zlib.crc32(word.encode()) % 2 == 0


def is_fitting_question(question: Question) -> bool:
    return is_fitting_word(question.c)


def list_vocabulary(store: hdstore.Store, min_count: int = MIN_COUNT) -> set[str]:
    return set(store.words(min_count=min_count))


def select_covered(questions: Iterable[Question], vocabulary: Container[str]) -> list[Question]:
    """Keep the questions whose three words and at least one answer are in `vocabulary`, lower-cased."""
    covered = []
    for question in questions:
        a, b, c = (word.lower() for word in question[:3])
        if a in vocabulary and b in vocabulary and c in vocabulary:
            answers = [
                word for word in map(str.lower, question.answers) if word in vocabulary and word not in (a, b, c)
            ]
            covered += [Question(a, b, c, tuple(answers))] if answers else []
    return covered


def sample_questions(questions: list[Item], count: int, seed: int = SEED) -> list[Item]:
    return random.Random(seed).sample(questions, min(count, len(questions)))


def list_question_files(test_sets: Path) -> list[Path]:
    """Return the paths of BATS, of Google's questions, and of the model-written files."""
    from gensim.test.utils import datapath

    model_written = _RELATIONAL_PATH, _PAIRS_PATH, _SERIES_PATH, _EVERYDAY_PATH
    return [test_sets / "bats.tsv", Path(datapath("questions-words.txt")), *model_written]


def load_groups(test_sets: Path, vocabulary: Container[str], scale: int = 1) -> Groups:
    """Sample the covered questions of each group. `scale` multiplies the sample sizes."""
    bats_path, google_path, *_ = list_question_files(test_sets)
    groups: Groups = {name: [] for name in GROUPS}
    for section, questions in read_test_set(bats_path).sections.items():
        covered = select_covered(questions, vocabulary)
        groups[BATS_GROUPS[section[0]]] += sample_questions(covered, scale * _QUESTIONS_PER_RELATION)
    for section, questions in read_test_set(google_path).sections.items():
        name = "Google syntactic" if section.startswith("gram") else "Google semantic"
        groups[name] += select_covered(questions, vocabulary)
    for name in ("Google semantic", "Google syntactic"):
        groups[name] = sample_questions(groups[name], scale * _QUESTIONS_PER_GOOGLE_GROUP)
    rows = _read_rows(_RELATIONAL_PATH)
    groups["Relational"] = select_covered((Question(a, b, c, tuple(d.split())) for *_, a, b, c, d in rows), vocabulary)
    return groups


def load_pair_questions(vocabulary: Container[str]) -> Groups:
    """Sample questions from the model-written pairs. Those of "Across classes" join opposites of any two sections."""
    sections = read_test_set(_PAIRS_PATH).sections
    covered = {name: select_covered(rows, vocabulary) for name, rows in sections.items()}
    opposites = sorted(
        {(row.c, row.answers) for name in covered if name.startswith("opposite") for row in covered[name]}
    )
    across = [Question(a, forms[0], c, answers) for (a, forms), (c, answers) in permutations(opposites, 2)]
    return {
        "Pairs": [row for rows in covered.values() for row in sample_questions(rows, _QUESTIONS_PER_RELATION)],
        "Across classes": select_covered(across, vocabulary),
    }


def load_everyday_questions() -> Groups:
    """Return the model-written everyday questions that take no part in fitting, by kind."""
    groups: Groups = defaultdict(list)
    for kind, a, b, c, answers in _read_rows(_EVERYDAY_PATH)[1:]:
        groups[kind].append(Question(a, b, c, tuple(answers.split("/"))))
    return groups


def generate_negative_questions(
    store: hdstore.Store, count: int, for_fitting: bool, min_count: int = MIN_COUNT
) -> Groups:
    """Return two groups of `count` questions without answers: c is from a series, or is any word.

    a and b are drawn independently, with weights that are the square roots of their frequencies. A few pairs are
    therefore related by chance. The questions `for_fitting` share no word with the others.
    """
    counts = {
        row.word: row.count
        for row in store.words(min_count=min_count, counts=True)
        if is_fitting_word(row.word) == for_fitting
    }
    series = [word for _, words in _read_rows(_SERIES_PATH) for word in words.split() if word in counts]
    words = sorted(word for word in counts if word.isalpha() and word not in series)
    weights = [counts[word] ** 0.5 for word in words]
    rng = random.Random(SEED)
    groups: Groups = {"Series": [], "Any word": []}
    for name, questions in groups.items():
        while len(questions) < count:
            a, b, c = rng.choices(words, weights, k=3)
            if len({a, b, c}) == 3:
                questions.append(Question(a, b, rng.choice(series) if name == "Series" else c, ()))
    return groups


def generate_inflection_questions(store: hdstore.Store, count: int) -> list[Question]:
    """Pair the lemmas that have forms for the same two sets of features. Any form with the second set is right."""
    paradigms: dict[tuple[str, str], dict[str, Counter[str]]] = defaultdict(lambda: defaultdict(Counter))
    for sentence in store.sentences():
        for word, lemma, tag, features in zip(
            sentence.words, sentence.lemmas, sentence.tags, sentence.features, strict=True
        ):
            if tag in ("NOUN", "VERB", "ADJ") and lemma and word.isalpha():
                paradigms[lemma.lower(), tag][str(features)][word.lower()] += 1
    changes = defaultdict(list)
    for (_, tag), forms in paradigms.items():
        for source, target in permutations(forms, 2):
            word = forms[source].most_common(1)[0][0]
            if word not in forms[target]:
                changes[tag, source, target].append((word, tuple(form for form, _ in forms[target].most_common())))
    questions = [
        Question(a, forms[0], c, answers)
        for pairs in changes.values()
        if len(pairs) >= _MIN_PAIRS_PER_CHANGE
        for (a, forms), (c, answers) in sample_questions(list(permutations(pairs, 2)), 3 * len(pairs))
    ]
    return sample_questions(select_covered(questions, list_vocabulary(store, 1)), count)


def _read_rows(path: Path) -> list[list[str]]:
    return [line.split("\t") for line in path.read_text("utf-8").splitlines() if not line.startswith("#")]
