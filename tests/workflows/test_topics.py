"""TREC's topic files are tables of queries."""

import gzip

import pytest
from support import cli, saved

import rankeval

RUN = "51 Q0 a 1 2 s\n52 Q0 b 1 2 s\n"
QRELS = {"51": {"a": 1}, "52": {"a": 1, "b": 0}}
TOPICS = {
    "open fields": """<top>\n<head> A Description\n<num> Number:  051\n<title> Topic:  R&D  in\nships\n
        <desc> Description:\nWhich ships?\n</top>\n\n<top>\n<num> Number: 052 <title> a < b\n</top>""",
    "closed fields": """<TOP><NUM> Number: 51 </NUM><TITLE>R&amp;D in ships</TITLE></TOP>
        <TOP><NUM>52</NUM><DESC>a &lt; b</DESC></TOP>""",
    "attributes": """\ufeff<?xml version="1.0"?>\n<!-- <topic number="9"> -->\n<topics task="x">
        <topic number="51" type="wide"><query>R&amp;D in ships</query><subtopic number="1">hulls</subtopic></topic>
        <topic number="52" type="narrow"><question>Why?</question><query><![CDATA[a < b]]></query></topic></topics>""",
    "own text": '<topics><topic number="51">R&amp;D in ships</topic><topic number="52">a &lt; b</topic></topics>',
    "other fields": """<topics><topic><number>51</number><field>R&amp;D</field><field>in ships</field></topic>
        <topic><number>52</number><disease>a</disease><gene>&lt; b</gene></topic></topics>""",
}


@pytest.mark.parametrize("markup", TOPICS.values(), ids=TOPICS)
def test_each_topic_has_its_number_and_its_text(markup):
    topics, run = saved("topics.gz", gzip.compress(markup.encode())), saved("run", RUN)
    cli("validate", "--topics", topics, run, "--strict")
    table = rankeval.evaluate(QRELS, run, "RR", query_info=topics).per_query
    assert dict(zip(table["query_id"], table["text"])) == {"51": "R&D in ships", "52": "a < b"}


def test_an_attribute_gives_groups():
    done = rankeval.evaluate(QRELS, saved("run", RUN), "RR", query_info=saved("t", TOPICS["attributes"]), by="type")
    assert dict(zip(done.summary["group"], done.summary["RR"])).items() >= {"wide": 1, "narrow": 0}.items()


@pytest.mark.parametrize(
    "markup, code, line",
    [
        ("<top><num>51</top>\n<top><num>52", "damaged", 2),
        ("<top><num>51\n<top><num>52</top>", "damaged", 1),
        ("<top><num>51</top>\n<top><title>b</top>", "no-id", 2),
    ],
)
def test_no_topic_is_lost_in_silence(markup, code, line):
    with pytest.raises(rankeval.InputError) as caught:
        rankeval.validate(None, saved("run", RUN), topics=saved("topics", markup))
    assert (caught.value.problem.code, caught.value.problem.line) == (code, line)
