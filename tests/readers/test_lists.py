"""Word lists and question batches."""

import pytest

import hdstore
from hdstore.readers.lists import read_questions, read_word_list
from tests.readers.cases import INPUT_CASES, format_case_id, make_gzip


@pytest.mark.parametrize(
    "content",
    [
        (INPUT_CASES / "stop_plain.txt").read_bytes(),
        (INPUT_CASES / "stop_bar_comments.txt").read_bytes(),
        make_gzip(b"the\nis\nof"),
        "\ufeffthe\r\n\r\n  is \r\nof",
        "the is of",
        "the, is, of\n",
        "the;is;of",
        "the|is|of",
        "the\tis\tof\n",
        '"the","is","of"',
        "'the', 'is', 'of'",
        '[\n "the",\n "is",\n "of"\n]',
        "the,\nis,\nof\n",
        "the,,\nis,,\n,,\nof,,\n",
        '"the"\n"is"\n"of"\n',
        "# English stop words\n#\nthe # article\nis\nof\n",
        " | Snowball\n |\nthe|article\nis\nof\n",
        "the\t120\nis\t80\nof\t77\n",
        "the 120\nis 80\nof 77\n",
        "    120 the\n     80 is\n     77 of\n",
        "1 | the\n2 | is\n3 | of\n",
        "1. the\n2. is\n3. of\n",
        "word,count\nthe,120\nis,80\nof,77\n",
        "Wort;Anzahl\nthe;120\nis;80\nof;77\n",
        "sep=;\nrank;pos;word;frequency\n1;DET;the;120\n2;AUX;is;80\n3;ADP;of;77\n",
        "sep=,\nthe\nis\nof\n",
        "My list,\nword,count\nthe,120\nis,80\nof,77\n",
        "the\tarticle\nis\ta form of be\nof\tpreposition\n",
        "the:120\nis = 80\nof (77)\n",
        "the、is，of",
        "stopwords\nthe\nis\nof\n",
        "Stop words\nword,count\nthe,120\nis,80\nof,77\n",
        ",0\n0,the\n1,is\n2,of\n",
        '"","x"\n"1","the"\n"2","is"\n"3","of"\n',
    ],
    ids=format_case_id,
)
def test_word_list_layouts_give_the_same_words(content, write_file):
    assert read_word_list(write_file(content)) == ["the", "is", "of"]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ('the\n,\n#\n|\n"\n;\n1\n', ["the", ",", "#", "|", '"', ";", "1"]),
        ('"bao giờ"\nvà\n', ["bao giờ", "và"]),
        ("a about above\nbe by an\nthe of\n", ["a", "about", "above", "be", "by", "an", "the", "of"]),
        ("a, an, the,\nbe, by, of,\nis\n", ["a", "an", "the", "be", "by", "of", "is"]),
        ("the, a, an\nof, i, to\nis, 1, it\n", ["the", "a", "an", "of", "i", "to", "is", "1", "it"]),
        (",\t90\nthe\t80\n#\t7\n", [",", "the", "#"]),
        ("a,b,c\nd,e,f\n", list("abcdef")),
        ("", []),
    ],
)
def test_word_lists_keep_punctuation_and_quoted_entries(content, expected, write_file):
    assert read_word_list(write_file(content)) == expected


@pytest.mark.parametrize(
    "content", ["the\nof course\nis\n", "và\nbao giờ\ncó thể\n", "the 5\nof course 4\nis 3\n", "a\nb;c\nd\n"]
)
def test_a_list_entry_of_several_words_is_refused(content, write_file):
    with pytest.raises(hdstore.ParseError, match=r"line 2: .* is not one word"):
        read_word_list(write_file(content))


@pytest.mark.parametrize(
    "content",
    [
        (INPUT_CASES / "batch_numbered.csv").read_bytes(),
        "good food great\nbig city small town\n",
        "# comment\n: section\ngood,food,great\nbig city small\n",
        "good food great\nbig;city;small\n",
        "good : food :: great : ?\nbig:city::small\n",
        "1 good food great\n2 big city small\n",
        "1,good,food,great,meal\n2,big,city,small,town\n3,,,,\n",
        "sep=;\nMy questions;;\na;b;c\ngood;food;great\n;;\nbig;city;small\n",
        "a,b,c,Remarks\ngood,food,great,checked\nbig,city,small,checked\n",
        ",x,y,z\n0,good,food,great\n1,big,city,small\n",
        "id,word3,word1,word2,note\nq1,great,good,food,an easy one\nq2,small,big,city,\n",
    ],
    ids=format_case_id,
)
def test_question_layouts_give_the_same_questions(content, write_file):
    expected = [["good", "food", "great"], ["big", "city", "small"]]
    assert [words for _, words in read_questions(write_file(content))] == expected


def test_a_question_of_two_words_is_refused_with_its_line(write_file):
    with pytest.raises(hdstore.ParseError, match="line 3: expected three words, found 2"):
        read_questions(write_file("good food great\n\nbig city\nman king woman\n"))
