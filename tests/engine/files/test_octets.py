import csv
import io
import re
from itertools import product

from engine.files.octets import Octets

REGULAR = re.compile(r'(?:(?:"(?:[^"]|"")*"|[^,"\r\n]*)(?:,|\r?\n))*')


def test_every_short_block_is_judged_as_the_grammar_and_pythons_csv_judge_it():
    regular = 0
    for characters in (each for length in range(6) for each in product('a,"\r\n', repeat=length)):
        text = "".join(characters) + "\n"
        octets = Octets(text.encode())
        assert octets.has_lone_return() == bool(re.search("\r(?!\n)", text)), repr(text)
        if octets.has_lone_return():
            continue
        assert octets.has_regular_quotes(b",") == bool(REGULAR.fullmatch(text)), repr(text)
        if REGULAR.fullmatch(text):
            reader = csv.reader(io.StringIO(text, newline=""))
            assert octets.lines_before_rows().to_list() == [0, *(reader.line_num for _ in reader)][:-1], repr(text)
            regular += 1
    assert regular > 500


def test_a_return_at_the_very_end_is_lone():
    assert Octets(b"a\nb\r").has_lone_return()
