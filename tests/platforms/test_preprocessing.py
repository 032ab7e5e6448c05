"""Files whose brackets and headers make sense only with their macros and conditionals."""

import json

import pytest

from harness.platform.source.syntax import read_source
from tests.support.inline import harness

REST = """
int second(int a) { if (a) return 1; return 2; }
int third(int a) { while (a > 9) a /= 2; return a; }
"""
# Each holds `first`, with one parameter, one return and one decision.
OWN = {
    "split openers": "int first(int a) {\n#ifdef E\n if (a > 1 && a) {\n#endif\n"
    "#ifndef E\n if (a > 2) {\n#endif\n a++; }\n return a;\n}",
    "split closers": "int first(int a) {\n if (a) {\n#if E\n }\n#endif\n"
    "#if !defined(E) || E < 1\n }\n#endif\n return a;\n}",
    "crossed": "int first(int a) {\n#ifdef E\n {\n#else\n if (a) { {\n#endif\n a++;\n"
    "#ifndef E\n } }\n#else\n }\n#endif\n return a;\n}",
    "own level": "#define L (1 << 1)\nint first(int a) {\n#if L == 1\n {\n#endif\n"
    "#if L == 2\n if (a) {\n#endif\n#if L > 2\n {\n#endif\n }\n return a;\n}",
    "undef": "#define E\n#undef E\nint first(int a) {\n#ifdef E\n {\n#endif\n return a ? 1 : 2;\n}",
    "dead": "int first(int a) {\n#if (0)\n return 0; }\n#elif 1\n if (a) a++;\n#else\n return 1;\n"
    "#endif\n return a;\n}",
    "two headers": "#ifdef E\nint first(int a, int b)\n#else\nint first(int a)\n#endif\n"
    "{ return a ? 1 : 2; }",
    "split headers": "#ifdef E\nint other(int a, int b)\n#endif\n"
    "#ifndef E\nint first(int a)\n#endif\n{ return a ? 1 : 2; }",
    "two bodies": "int first(int a)\n#ifdef E\n{ return 0; }\n#else\n{ return a ? 1 : 2; }\n#endif",
    "two parameters": "int first(\n#ifdef E\nlong a\n#else\nint a\n#endif\n) { return a ? 1 : 2; }",
    "opener": "#define EACH(i) for (; i < 9; \\\n i++) {\n"
    "int first(int a) {\n EACH(a) }\n return a;\n}",
    "closer": "#define DONE }\n#define END DONE\n"
    "int first(int a) {\n if (a) { a++; END\n return a;\n}",
    "own braces": "#define BEGIN {\n#define END }\n#define IF if (\n#define THEN ) BEGIN\n"
    "int first(int a) BEGIN IF a THEN a++; END return a; END",
    "whole": "#define GET(n) int fir##n(int a) { return a ? 1 : 2; }\nGET(st)",
    "header": "#define FN(n, ...) static int n(__VA_ARGS__)\n#define F FN\n"
    "F(first, int a) { return a ? 1 : 2; }",
    "opening header": "#define FN(n) int n(int a) {\nFN(first)\n return a ? 1 : 2;\n}",
    "body as argument": "#define FN(n, body) int n(int a) body\nFN(first, { return a ? 1 : 2; })",
    "redefined": "#define B {\n#undef B\n#define B\nint first(int a) { B return a ? 1 : 2; }",
    "attributes": "#define api\n#define pure(x)\n"
    "api int first(int a) pure(1) { return a ? 1 : 2; }",
    "linkage": '#ifdef __cplusplus\nextern "C" {\n#endif\nint first(int a) { return a ? 1 : 2; }\n'
    "#ifdef __cplusplus\n}\n#endif",
}
RIGHT = [("first", 1, 1, 2, 0), ("second", 1, 2, 2, 0), ("third", 1, 1, 2, 0)]
# Each is a header and a file that needs it.
FOREIGN = {
    "opener": (
        "#define EACH(i) while (i--) {",
        "int first(int a) {\n  EACH(a)\n  }\n  return a;\n}",
    ),
    "closer": ("#define END }", "int first(int a) {\n  if (a) { a++; END\n  return a;\n}"),
    "prototype": ("#define P0() (int a)", "int first P0() { return a ? 1 : 2; }"),
    "name": ("#define FN(n) int n(int a)", "FN(first) { return a ? 1 : 2; }"),
}


def summary(result):
    columns = ("interface_params", "interface_returns", "cyclomatic_complexity", "doubtful")
    return [(row["function"], *(row[column] for column in columns)) for row in result.rows]


@pytest.mark.parametrize("name", ["a.c", "a.cpp"])
@pytest.mark.parametrize("case", OWN)
def test_a_files_own_macros_and_conditionals_are_followed(read, case, name):
    result = read({name: OWN[case] + REST})
    assert summary(result) == RIGHT and not result.unread
    assert result.rows[1]["line"] == OWN[case].count("\n") + 2


@pytest.mark.parametrize("suffix", [".c", ".cpp"])
def test_gcc_compiles_the_same_functions(read, gcc, suffix):
    result = read({case + suffix: code + REST for case, code in OWN.items()}, gcc)
    assert summary(result) == RIGHT * len(OWN)
    assert result.with_graph_metrics == 3 * len(OWN) and not result.lost


@pytest.mark.parametrize("name", ["a.c", "a.cpp"])
@pytest.mark.parametrize("case", FOREIGN)
def test_a_headers_macros_raise_a_doubt_that_gcc_settles(read, gcc, case, name):
    header, code = FOREIGN[case]
    files = {"m.h": header, name: f'#include "m.h"\n{code}{REST}'}
    first, *rest = summary(read(files))
    assert first[-1] == 1 and rest == RIGHT[1:]
    assert summary(read(files, gcc)) == RIGHT


def test_flags_and_headers_choose_the_branch(read, gcc):
    code = OWN["split openers"]
    assert summary(read({"a.c": code}, cflags=["-DE"]))[0][3] == 3
    assert summary(read({"m.h": "#define E", "a.c": f'#include "m.h"\n{code}'}, gcc))[0][3] == 3


def test_a_file_that_needs_a_macro_from_its_build_is_read_with_it(read):
    code = "int first(int a) {\n#ifdef LINUX\n if (a) {\n#endif\n }\n return a;\n}"
    assert summary(read({"a.c": code + REST})) == RIGHT


def test_a_macro_does_not_replace_the_function_of_an_inactive_branch(read):
    code = "#ifndef E\n#define log(a) 0\n#endif\n#ifdef E\nint log(int a) { return a; }\n#endif"
    assert summary(read({"a.c": code})) == [("log", 1, 1, 1, 0)]


def test_scopes_and_members_behind_macros(read):
    code = """
#define OPEN(n) namespace n {
#define CLOSE }
OPEN(geo)
class API Box : public Base<int> {
    Q_OBJECT
    USING(std, vector)
    Box(int a, Pair b = {}) NOEXCEPT : x{a}, y{2} { if (a) return; }
    API(1) int area() const OVERRIDE LOCKED(mutex) { return 1; }
    int early(int a) {
        EACH(a)
        }
    }
    int late(int a) {
        if (a) { END
    }
    int last() { return 1; }
};
CLOSE
int outside() { return 1; }
"""
    assert [(row[0], row[1], row[-1]) for row in summary(read({"a.cpp": code}))] == [
        ("geo::Box::Box", 2, 0),
        ("geo::Box::area", 0, 0),
        ("geo::Box::early", 1, 1),
        ("geo::Box::late", 1, 1),
        ("geo::Box::last", 0, 0),
        ("outside", 0, 0),
    ]


def test_macros_that_never_end_are_left_alone():
    doubling = "".join(f"#define M{n + 1} M{n} M{n}\n" for n in range(60))
    code = f"#define A B\n#define B A\n#if M60 / 0 ? (\n#endif\n{doubling}A; M60;{REST}"
    assert [each.name for each in read_source(code.encode(), False).functions] == [
        "second",
        "third",
    ]


def test_the_coverage_counts_doubts_and_code_in_no_function(write):
    code = f"int lost(int a) BEGIN return a; END\n{REST}XS(first) {{ }}"
    done = harness("platform", "metrics", write({"a.c": code}), "--no-gcc", "--json")
    coverage = json.loads(done.stdout)
    assert (coverage["doubtful"], coverage["unread"]) == (1, ["a.c:1"])
    assert coverage["doubts"][0]["line"] == 5
