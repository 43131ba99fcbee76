"""Rated pairs, analogy questions and BATS pairs."""

import pytest

import hdstore
from hdstore.readers.test_sets import Question, read_test_set
from tests.readers.cases import INPUT_CASES, make_zip

PAIRS = [("dog", "cat", 3.9), ("car", "truck", 3.1), ("food", "city", 0.4), ("day", "week", 2.2)]
QUESTIONS = [Question("man", "king", "woman", ("queen",)), Question("big", "bigger", "small", ("smaller",))]


def read_content(tmp_path, content):
    (tmp_path / "set.txt").write_text(content, "utf-8")
    return read_test_set(tmp_path / "set.txt")


@pytest.mark.parametrize(
    ("name", "ratings", "rating_column"),
    [
        ("pairs_rating_first.txt", [3.9, 3.1, 0.4, 2.2], "column 1"),
        ("pairs_rating_first.csv", [3.9, 3.1, 0.4], "similarity"),
        ("pairs_rater_columns.tsv", [4.33, 4, 1], "mean"),
        ("pairs_mean_only.tsv", [4.33, 4, 1], "mean"),
        ("pairs_blank_last_row.csv", [3.9, 3.1, 0.4], "similarity"),
        ("pairs_quote_in_cell.tsv", [7.5, 8, 1], "column 4"),
    ],
)
def test_rated_pair_cases(name, ratings, rating_column):
    test_set = read_test_set(INPUT_CASES / name)
    assert test_set.pairs == [(a, b, rating) for (a, b, _), rating in zip(PAIRS, ratings, strict=False)]
    assert test_set.rating_column == rating_column


@pytest.mark.parametrize(
    ("head", "row"),
    [
        ("", "{a} {b} {rating}"),
        ("", "{a} {b} {comma}"),
        ("", "{a} {b}\t{rating}"),
        ("", "{a}-n {b}-n {rating}"),
        ("", "{index}\t{a}\tn\t{b}\tn\tthe {a} here\ta {b} there\t{rating}"),
        ("", "{index},{a},{b},{rating}"),
        ("", "p{index},{a},{b},{rating}"),
        ("", "s\t{a}\t{b}\t{rating}"),
        ("", "synonyms\t{a}\t{b}\tV\t{rating}"),
        ("", "{a}\t{b}\t{low}\t{high}\t{rating}"),
        ("", "{a},{b},{rating},,"),
        ("sep=;\nWort A;Wort B;Wert\n", "{a};{b};{comma}"),
        ("My test set,,\n,,\nword1,word2,score\n", "{a},{b},{rating}"),
        ("Version,2,\nword1,word2,score\n", "{a},{b},{rating}"),
        (",0,1,2\n", "{index},{a},{b},{rating}"),
        ("item,u,v,value\n", "{index}0,{a},{b},{rating}"),
        ("My test set\n\n", "{a}\t{b}\t{rating}"),
        ("Ratings collected in 2019\nword1 word2 sim\n", "{a} {b} {rating}"),
        ("SCORE,WORD2,TYPE,WORD1,ID\n", "{rating},{b},kind{a},{a},{index}"),
        ("note,w1,w2,SD,rating\n", "about{a},{a},{b},0.5,{rating}"),
        ("Word 1,Word 2,Human (mean),1,2\n", "{a},{b},{rating},1,2"),
        ("word1\tword2\tPOS\tSimLex999\tconc(w1)\tSD(SimLex)\n", "{a}\t{b}\tN\t{rating}\t4.5\t0.3"),
        ("# A title\n# Word 1\tWord 2\tn\tHuman (mean)\n", "{a}\t{b}\t1.5\t{rating}"),
        ("word1,word2,rater1,rater2\n", "{a},{b},{low},{high}"),
        ('"word1","word2","sim"\n', '"{a}","{b}","{comma}"'),
    ],
)
def test_pair_layouts_give_the_same_pairs(head, row, tmp_path):
    rows = [
        row.format(index=i, a=a, b=b, rating=r, comma=str(r).replace(".", ","), low=r - 1, high=r + 1)
        for i, (a, b, r) in enumerate(PAIRS, 1)
    ]
    pairs = read_content(tmp_path, head + "\n".join(rows)).pairs
    assert pairs == [(a, b, pytest.approx(rating)) for a, b, rating in PAIRS]


def test_unordered_row_numbers_are_not_ratings(tmp_path):
    test_set = read_content(tmp_path, ",u,v,value\n7,dog,cat,4\n2,car,truck,3\n9,food,city,1\n")
    assert test_set.pairs == [("dog", "cat", 4), ("car", "truck", 3), ("food", "city", 1)]
    assert test_set.rating_column == "value"


@pytest.mark.parametrize(
    ("content", "section"),
    [
        ("man king woman queen\nbig bigger small smaller\n", ""),
        ("A title\n: first one\nman king woman queen\nbig bigger small smaller\n", "first one"),
        (": s,,,\nman,king,woman,queen\n,,,\nbig,bigger,small,smaller\n", "s"),
        ("1\tman\tking\twoman\tqueen\n2\tbig\tbigger\tsmall\tsmaller\n", ""),
        ("mixed,man,king,woman,queen\nmixed,big,bigger,small,smaller\n", "mixed"),
        (",category,word1,word2,word3,target\n0,s,man,king,woman,queen\n1,s,big,bigger,small,smaller\n", "s"),
        ("Questions;;;\nd;c;b;a\nqueen;woman;king;man\nsmaller;small;bigger;big\n", ""),
    ],
)
def test_question_layouts_give_the_same_questions(content, section, tmp_path):
    assert read_content(tmp_path, content).sections == {section: QUESTIONS}


def test_bats_pairs_expand_to_all_ordered_pairs_of_pairs():
    (questions,) = read_test_set(INPUT_CASES / "questions_bats_style.txt").sections.values()
    assert len(set(questions)) == len(questions) == 12
    assert Question("dog", "dogs", "person", ("people", "persons")) in questions
    assert Question("person", "people", "dog", ("dogs",)) in questions


def test_bats_sections_come_from_file_names_or_columns(tmp_path):
    directory = tmp_path / "bats"
    (directory / "inflection").mkdir(parents=True)
    (directory / "inflection" / "I01 plural.txt").write_text("dog\tdogs\ncat\tcats\n")
    (directory / "L01 antonym.txt").write_text("up\tdown\nhot\tcold/cool\n")
    (directory / "metadata.json").write_text("{}")
    rows = ["code,relation,a,b", "I01,plural,dog,dogs", "I01,plural,cat,cats", "L01,antonym,up,down"]
    expected = read_content(tmp_path, "\n".join([*rows, "L01,antonym,hot,cold/cool"])).sections
    assert list(expected) == ["I01 plural", "L01 antonym"]
    assert expected["L01 antonym"][0] == Question("up", "down", "hot", ("cold", "cool"))
    assert read_test_set(directory).sections == expected
    members = [(path.relative_to(directory).as_posix(), path.read_bytes()) for path in directory.rglob("*.*")]
    (tmp_path / "bats.zip").write_bytes(make_zip(members))
    assert read_test_set(tmp_path / "bats.zip").sections == expected


@pytest.mark.parametrize(
    "content",
    [
        "dog cat 9\ndog judge x\ncat goat 3\n",
        "dog cat 9\nice cream cone 3\ncat goat 3\n",
        ": a\ndog cat judge\n",
        "man king woman queen\nbig bigger small smaller now\nday days cat cats\n",
        "a,b,rating\ndog,cat,n/a\ndog,judge,1\ncat,goat,3\n",
        "\ndog,cat,n/a\ndog,judge,1\ncat,goat,3\n",
        "a,b,rating\ndog,cat,\ndog,judge,1\ncat,goat,3\n",
        "a,b,rating\ndog,cat,3,5\ndog,judge,1,5\n",
        "a,b,rating,spread\ndog,cat,NaN,2\ndog,judge,1,2\ncat,goat,3,2\n",
    ],
)
def test_a_malformed_row_is_refused_with_its_line(content, tmp_path):
    with pytest.raises(hdstore.ParseError, match="line 2"):
        read_content(tmp_path, content)


def test_too_many_pairs_are_refused_before_they_expand(tmp_path):
    with pytest.raises(hdstore.ParseError, match="limit"):
        read_content(tmp_path, "dog\tdogs\n" * 5000)
