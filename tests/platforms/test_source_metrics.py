"""Every expected value here was counted from the text of the function."""

from pathlib import Path

import lizard
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from harness.platform.source.syntax import find_functions
from models.platform import metrics

EVERYTHING = r"""
static inline int all(const char *text, int n)
{
#define TWICE(x) ((x) + (x))
#include "table.inc"
    typedef union { int i; float f; } cell;
    enum { LOW, HIGH };
    const int limit = 10;
    char *copy = malloc(n);
    /* if (comment) { while (1); } */
    if (!copy || n < 0)
        abort();
    else if (n > limit && text[0] == '{')
        exit(1);
    else
        n = 3;
    for (int i = 0; i < n; i++) {
        switch (text[i]) {
        case 'a': break;
        case 'b': goto out;
        default: puts("if (a) { ? && }");
        }
        if (i) { break; }
    }
    while (n) n--;
    do { n += 2; } while (n < TWICE(2));
    free(copy);
    return (n ? 1 : 0);
out:
    return 0;
}
"""


def summary(result, *columns):
    return [tuple(row[column] for column in ("function", *columns)) for row in result.rows]


def test_every_source_metric(read):
    (row,) = read({"a.c": EVERYTHING}).rows
    names_by_count = {
        0: "class",
        1: "abort const default define do enum exit for goto include inline_function "
        "literal_strings macros memory_alloc memory_free switch typedef union",
        2: "break case else return while open_bracket close_bracket",
        3: "if",
        7: "open_brace close_brace",
        11: "notice_all",
        14: "open_paren close_paren",
    }
    expected = {f"{name}_count": n for n, names in names_by_count.items() for name in names.split()}
    for notice, count in {22: 4, 27: 1, 28: 1, 44: 1, 50: 3, 119: 1}.items():
        expected[f"notice_{notice}_count"] = count
        expected[f"notice_{notice}_percent"] = 100 * count / 11
        expected[f"notice_{notice}_type"] = 1
    # 1, then 3 if, 1 for, 2 while, 2 case, 1 goto, and one each of ||, && and ?.
    expected |= {"cyclomatic_complexity": 13, "interface_params": 2, "interface_returns": 2}
    expected |= {"interface_complexity": 4, "total_complexity": 17}
    assert {name: row[name] for name in metrics.SOURCE} == expected
    assert (row["file"], row["function"], row["line"]) == ("a.c", "all", 2)


def test_an_empty_function_has_one_path_and_one_return(read):
    (row,) = read({"a.c": "void f(void) {}"}).rows
    assert {name: row[name] for name in metrics.SOURCE if row[name]} == {
        "open_brace_count": 1,
        "close_brace_count": 1,
        "cyclomatic_complexity": 1,
        "interface_returns": 1,
        "interface_complexity": 1,
        "total_complexity": 2,
    }


@pytest.mark.parametrize(("ifs", "notice"), [(9, 0), (10, 1)])
def test_notice_28_starts_above_ten(read, ifs, notice):
    (row,) = read({"a.c": "void f(int a) {" + "if (a) { g(); }" * ifs + "}"}).rows
    assert row["notice_28_count"] == notice


def test_a_break_belongs_to_its_nearest_loop_or_switch(read):
    code = "void f(int a) { switch (a) { case 1: while (a) { break; } break; } }"
    assert summary(read({"a.c": code}), "break_count", "notice_44_count") == [("f", 2, 1)]


@pytest.mark.parametrize(
    ("header", "parameters"),
    [
        ("int f(a, b) int a; char *b;", 2),
        ("f(a, b, c)\nregister a, b; struct s *c;", 3),
        ("char *\nf(a) int (*a)();", 1),
        ("f()", 0),
        ("int f(const char *format, ...)", 1),
        ("int (*f(int a))(int b, int c)", 1),
        ("int f(int (*compare)(int, int), int n)", 2),
        ("EXPORT int CALL f(int *RESTRICT a)", 1),
        ("static __attribute__((hot)) int f(int a)", 1),
        ("int f PARAMS((int a, int b))", 2),
        ("#ifdef ANSI\nint f(int a)\n#else\nint f(a) int a;\n#endif\n", 1),
    ],
)
def test_c_headers(read, header, parameters):
    code = f"int table[] = {{1, 2}};\n{header} {{ if (x) return 1; }}\nint g(void) {{ }}"
    found = summary(read({"a.c": code}), "interface_params", "cyclomatic_complexity")
    assert found == [("f", parameters, 2), ("g", 0, 1)]


def test_conditionals_that_unbalance_braces_lose_nothing(read):
    code = """
    #if 0
    int dead(void) { it's not C }
    #endif
    int f(int a) {
    #ifdef A
        if (a > 1) {
    #else
        if (a > 2) {
    #endif
            a++;
        }
    }
    int g(int a) { EACH(a) { if (a) { break; } } }
    """
    assert summary(read({"a.c": code}), "if_count", "macros_count") == [("f", 1, 0), ("g", 1, 1)]


def test_cpp_templates_overloads_and_members(read):
    code = """
    namespace geo {
    template <class T> T most(T a, T b) { return a > b ? a : b; }
    int area(int side) { return side * side; }
    int area(int width, int height = 1) { return width and height; }
    class GEO_EXPORT Box final : public Shape {
    public:
        NEVER_INLINE
        Box(int *GEO_RESTRICT n) : cells(new int[*n]) {}
        ~Box() { delete[] cells; }
        bool operator<(const Box &other) const { return cells < other.cells; }
        operator bool() const { return cells; }
        void declared();
    };
    void Box::declared() {
        class Local {};
        for (auto &&cell : all) { auto test = [](int a) { return a && 1'000; }; }
        puts(R"x(if "}" )x");
    }
    }
    """
    result = read({"a.cpp": code})
    assert summary(result, "interface_params", "cyclomatic_complexity") == [
        ("geo::most", 2, 2),
        ("geo::area", 1, 1),
        ("geo::area", 2, 2),
        ("geo::Box::Box", 1, 1),
        ("geo::Box::~Box", 0, 1),
        ("geo::Box::operator<", 1, 1),
        ("geo::Box::operator bool", 0, 1),
        ("geo::Box::declared", 0, 3),
    ]
    new, delete, _, _, declared = result.rows[3:]
    assert (new["memory_alloc_count"], new["inline_function_count"]) == (1, 1)
    assert delete["memory_free_count"] == 1
    assert (declared["class_count"], declared["literal_strings_count"]) == (1, 1)


@pytest.mark.parametrize(
    "saved",
    [
        EVERYTHING.replace("\n", "\r\n").encode(),
        EVERYTHING.encode("utf-8-sig"),
        EVERYTHING.replace("comment", "café").encode("latin-1"),
    ],
    ids=["crlf", "bom", "latin-1"],
)
def test_how_a_file_was_saved_changes_nothing(saved):
    assert find_functions(saved, False) == find_functions(EVERYTHING.encode(), False)


PIECES = [*"{}();,'\"\n*:<", "int ", "f", "if ", "#if 0\n", "#else\n", "#endif\n", "/*", "class "]
PIECES += ["#define f(a) f {\n", "#define f ##}\n", "#ifdef f\n", "#elif (\n", "operator", "="]


@settings(max_examples=200, derandomize=True, database=None, deadline=None)
@given(st.lists(st.sampled_from(PIECES), max_size=40).map("".join), st.booleans())
def test_rubbish_after_a_function_does_not_lose_it(rubbish, cpp):
    found = find_functions(f"int first(void) {{ return 1; }}\n{rubbish}".encode(), cpp)
    assert found[0].name == "first"


def test_cyclomatic_complexity_agrees_with_lizard_on_the_example(read):
    files = {
        path.name: path.read_text()
        for path in (Path(__file__).parents[2] / "inventories/platforms").rglob("*.c")
    }
    theirs = {
        (name, function.name): function.cyclomatic_complexity
        for name, text in files.items()
        for function in lizard.analyze_file.analyze_source_code(name, text).function_list
    }
    ours = {(r["file"], r["function"]): r["cyclomatic_complexity"] for r in read(files).rows}
    assert len(ours) > 30
    assert ours == theirs
