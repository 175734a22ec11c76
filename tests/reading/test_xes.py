"""The elements of XES, against ElementTree, however the XML is spelt and the blocks are cut."""

import random
import re
from xml.etree import ElementTree
from xml.parsers import expat

import pytest

import seqmine as sm
from seqmine.io.formats import xes_elements
from seqmine.io.sources import Source

VALUES = ("a", "é ß", "", "x > y", "/>", "&lt;&amp;&#10;&#x20AC;", "a\tb\r\nc\rd", "key='k'", '5"')
# The last two share a slot in the table of keys.
KEYS = ("concept:name", "concept&#58;name2", "k", "value", "bA", "ab")
FILLERS = (
    *("", "", " ", "\n", "\r\n", "\r", "text > more", "<!---->", "<!--> <event> -> -->"),
    *("<![CDATA[<event>]> ]]]>", "<?pi <trace> ? > ?>", "<other><event/></other>"),
)
DAMAGES = (b"", b"<", b">", b'"', b"'", b"&", b"/", b" ", b"\x01", b"\xff", b"]]", b"1", b"<!--")


def _attribute(rng):
    def quoted(name, text):
        quote = "'" if '"' in text else '"' if "'" in text else rng.choice("\"'")
        return name + rng.choice(["=", " =\n"]) + quote + text + quote

    pairs = [quoted("key", rng.choice(KEYS)), quoted("value", rng.choice(VALUES))]
    pairs = rng.sample([*pairs, quoted("x:key", "no"), quoted("monkey", "no")], rng.choice([3, 4]))
    if rng.random() < 0.3:  # as most writers spell it
        return f'<string key="{rng.choice(KEYS)}" value="{rng.choice(VALUES[:-1])}"/>'
    tag = rng.choice(["string", "x:int", "list"])
    inner = rng.choice(["/>", " />", f"></{tag}>", f'><string key="k" value="deep"/></{tag} >'])
    return f"<{tag} {' '.join(pairs)}{inner}"


def _element(rng, tag, makers):
    children = (rng.choice(makers)(rng) + rng.choice(FILLERS) for _ in range(rng.randrange(6)))
    tag, inner = rng.choice(["", "x:"]) + tag, "".join(children)
    return f"<{tag}>{inner}</{tag}>" if inner else f"<{tag}/>"


def _event(rng):
    return _element(rng, "event", [_attribute])


def _trace(rng):
    return _element(rng, "trace", [_attribute, _event, _event])


def _children(element, tag):
    return [child for child in element if child.tag.rpartition("}")[2] == tag]


def _record(element):
    given = (child.attrib for child in element)
    return {each["key"]: each["value"] for each in given if {"key", "value"} <= each.keys()}


def _rows(records):
    rows = records.table("concept:name").to_dicts()
    return [{key: value for key, value in row.items() if value is not None} for row in rows]


@pytest.mark.parametrize("seed", range(24))
def test_any_spelling_gives_what_elementtree_finds(tmp_path, monkeypatch, seed):
    rng = random.Random(seed)
    encoding = rng.choice(["utf-8", "utf-8", "UTF-16", "ISO-8859-1"])
    body = "".join(_trace(rng) + rng.choice(FILLERS) for _ in range(4))
    text = f'<?xml version="1.0" encoding="{encoding}"?>\n<log xmlns:x="x">{body}</log>'
    (path := tmp_path / "log.xes").write_bytes(text.encode(encoding))
    monkeypatch.setattr(xes_elements, "BLOCK", rng.choice([7, 23, 101, 2**20]))
    log, root = xes_elements.Log(Source("log.xes", path), None), ElementTree.parse(path).getroot()
    traces = _children(root, "trace")
    events = [(n, event) for n, trace in enumerate(traces) for event in _children(trace, "event")]
    assert _rows(log.traces) == list(map(_record, traces))
    assert _rows(log.events) == [_record(event) for _, event in events]
    assert [n for part in log.owners for n in part] == [n for n, _ in events]
    assert log.n_loose == body.count("<other>")


@pytest.mark.parametrize("end", ["\n", "\r\n", "\r"])
@pytest.mark.parametrize("block", [1, 5, 2**20])
def test_events_know_their_lines(tmp_path, monkeypatch, end, block):
    text = "<log>\n<trace><!--\n\n--><event\n/>\n\n<event/><event/>\n<event/></trace></log>\n"
    (path := tmp_path / "log.xes").write_bytes(text.replace("\n", end).encode())
    monkeypatch.setattr(xes_elements, "BLOCK", block)
    log = xes_elements.Log(Source("log.xes", path), None)
    assert [line for part in log.events.lines for line in part] == [4, 7, 7, 8]


@pytest.mark.parametrize(
    ("attributes", "message"),
    [
        ('<string key="a" value="&nope;"/>', "not XML.*undefined entity: line 1"),
        ('<string key="a" value="R&D"/>', "not XML.*line 1"),
        ('<string key="a" value="b/>', "not XML.*line 1"),
        ('<string key="a" value="b">', "not XML.*mismatched tag"),
        ("".join(f'<int key="{n}" value="1"/>' for n in range(16_385)), "more than 16,384"),
    ],
    ids=["entity", "ampersand", "quote", "tag", "keys"],
)
def test_bad_logs_are_refused(tmp_path, attributes, message):
    (path := tmp_path / "log.xes").write_text(
        f"<log><trace><event>{attributes}</event></trace></log>"
    )
    with pytest.raises(sm.InputError, match=message):
        sm.read(path)


@pytest.mark.parametrize("seed", range(6))
def test_a_damaged_log_is_refused_exactly_where_expat_refuses_it(tmp_path, monkeypatch, seed):
    rng, path = random.Random(seed), tmp_path / "log.xes"
    whole = log_of_strings(("1", {"k": "v"}), ("2", {"k": "]]>"})).replace("><", ">\n  <").encode()
    whole = whole.replace(b"/>", b" />") if seed % 2 else whole
    monkeypatch.setattr(xes_elements, "BLOCK", (23, 101, 2**20)[seed % 3])
    for _ in range(60):
        text = bytearray(whole)
        for at in rng.sample(range(5, len(text) - 3), rng.choice([1, 2])):
            text[at : at + rng.randrange(2)] = rng.choice(DAMAGES)
        path.write_bytes(text)
        try:
            expat.ParserCreate().Parse(bytes(text), True)
        except expat.ExpatError as error:
            with pytest.raises(sm.InputError, match=re.escape(str(error))):
                xes_elements.Log(Source("log.xes", path), None)
        else:
            xes_elements.Log(Source("log.xes", path), None)


def log_of_strings(*cases):
    def trace(name, values):
        cells = "".join(f'<string key="{key}" value="{value}"/>' for key, value in values.items())
        event = f'<event><string key="concept:name" value="1.10"/>{cells}</event>'
        return f'<trace><string key="concept:name" value="{name}"/>{event}</trace>'

    return f"<log>{''.join(trace(*case) for case in cases)}</log>"


def test_strings_become_numbers_unless_they_name_things(tmp_path):
    keys = ["amount", "account", "order id", "org:resource", "Resource"]
    for name, values in (("1", "14.50 12 7 112 112"), ("2", "1200 007 8 113 113")):
        case = name, dict(zip(keys, values.split(), strict=True))
        (tmp_path / f"{name}.xes").write_text(log_of_strings(case))
    data = sm.read(tmp_path / "*.xes", sequence="case:concept:name")
    assert data.to_lists() == [["1.10"], ["1.10"]]
    assert data.sequence_attributes.select(keys).rows() == [
        (14.5, "12", "7", "112", "112"),
        (1200, "007", "8", "113", "113"),
    ]


def test_text_that_seqmine_wrote_stays_text(tmp_path):
    sm.Sequences.from_lists(["ab"], attributes={"ward": ["12"]}).write(tmp_path / "own.xes")
    assert sm.read(tmp_path / "own.xes").sequence_attributes["ward"].to_list() == ["12"]
    assert sm.read(tmp_path / "own.xes", decimal=".").sequence_attributes["ward"].to_list() == [12]
