"""Graphs from the real gcc, against graphs drawn from the source."""

from statistics import fmean, pstdev

import pytest

from models.platform import metrics


def by_name(result):
    assert not result.lost
    return {row["function"]: row for row in result.rows}


def test_every_graph_metric_of_a_branch_and_a_loop(read, gcc):
    code = """
    int get(void); void put(void);
    void f(void) {
        if (__builtin_expect_with_probability(get(), 0, 0.75))
            put();
        put();
        do put(); while (__builtin_expect_with_probability(get() != 0, 1, 0.8));
    }
    """
    # The test, its branch, the join, the loop, the empty block that gcc closes a loop with, and
    # the return. Each condition is a call, a conversion and the hint; the second also compares.
    blocks = {
        "num_pred": [1, 1, 2, 2, 1, 1],
        "num_succ": [2, 1, 1, 2, 1, 1],
        "back_edges": [0, 0, 0, 0, 1, 0],
        "loops": [0, 0, 0, 1, 0, 0],
        "loop_depth": [0, 0, 0, 1, 1, 0],
        "freq": [1, 0.25, 1, 5, 4, 1],
    }
    expected = {"nodes": 8, "edges": 9, "registers": 3 + 4, "record_count": 7 + 2 + 3 + 1}
    for name, values in blocks.items():
        for form, summary in {"max": max, "mean": fmean, "sdev": pstdev, "sum": sum}.items():
            expected[f"{name}_{form}"] = summary(values)
    row = by_name(read({"a.c": code}, gcc))["f"]
    assert {name: row[name] for name in metrics.GRAPH} == pytest.approx(expected, rel=0.01)


def test_loops_are_found_however_they_are_written(read, gcc):
    code = """
    int get(void);
    #define UNTIL(done) while (!(done))
    void jumps(void) { again: if (get()) goto again; }
    void hidden(void) { UNTIL(get()) get(); }
    void never(void) { do { get(); } while (0); }
    void nested(void) { while (get()) while (get()) get(); while (get()) get(); }
    old(n) int n; { while (get()) n++; return n; }
    """
    found = {
        name: (row["while_count"], row["loops_sum"], row["loop_depth_max"])
        for name, row in by_name(read({"a.c": code}, gcc)).items()
    }
    assert found == {
        "jumps": (0, 1, 1),
        "hidden": (0, 1, 1),
        "never": (1, 0, 0),
        "nested": (3, 3, 2),
        "old": (1, 1, 1),
    }


def test_a_parallel_loop_stays_in_its_function(read, gcc):
    code = """
    #ifdef _OPENMP
    void f(int *a) {
    #pragma omp parallel for
        for (int i = 0; i < 99; i++) a[i]++;
    }
    #endif
    """
    assert by_name(read({"a.c": code}, gcc, ["-fopenmp"]))["f"]["loops_sum"] == 1


def test_functions_that_macros_write_or_name(read, gcc):
    code = """
    #define P2(a, b) (a, b)
    #define NAMED(name) int fast_##name(int a, int b)
    #define GETTER(name) int get_##name(int a) { if (a) return 1; return 2; }
    #define TWICE(x) ((x) ? (x) + (x) : 0)
    int wrapped P2(int a, int b) { return TWICE(a); }
    NAMED(sum) { return TWICE(a); }
    GETTER(x) GETTER(y)
    """
    found = {
        name: (row["interface_params"], row["cyclomatic_complexity"], row["expanded"])
        for name, row in by_name(read({"a.c": code}, gcc)).items()
        if "nodes" in row
    }
    assert found == {
        "wrapped": (2, 1, 0),
        "fast_sum": (2, 1, 0),
        "get_x": (1, 2, 1),
        "get_y": (1, 2, 1),
    }


def test_cpp_has_one_row_for_each_function_that_was_written(read, gcc):
    code = """
    #include <initializer_list>
    int get();
    template <class T> T repeat(T a) { while (get()) a += get(); return a; }
    template <class T> T unused(T a) { return a; }
    int pick(int a) { return a; } int pick(int a, int b) { while (get()) a += b; return a; }
    struct Base { Base(int) { get(); } virtual ~Base() { while (get()) get(); } };
    struct Derived : Base { using Base::Base; };
    int main() {
        Derived derived(1);
        for (int a : {1, 2}) [a] { return pick(a); }();
        return repeat(1) + repeat(1.0);
    }
    """
    result = read({"a.cpp": code}, gcc)
    assert not result.lost
    assert [(row["function"], row.get("loops_sum")) for row in result.rows] == [
        ("repeat", 1),
        ("unused", None),
        ("pick", 0),
        ("pick", 1),
        ("Base::Base", 0),
        ("Base::~Base", 1),
        ("main", 1),
    ]


def test_a_file_that_does_not_compile_keeps_its_source_metrics(read, gcc):
    files = {
        "good.c": "int good(void) { return 1; }\n#ifdef OFF\nint off(void) { return 1; }\n#endif",
        "lacks.c": '#include "generated.h"\nint lacks(int a) { if (a) return 1; return 2; }',
        "wrong.c": "int wrong(void) { return nothing; }",
    }
    result = read(files, gcc)
    rows = by_name(result)
    assert [name for name, row in rows.items() if "nodes" in row] == ["good"]
    assert rows["lacks"]["cyclomatic_complexity"] == 2
    reasons = {file: reason for reason, gap in result.gaps.items() for file in gap.files}
    assert reasons["lacks.c"] == "no header generated.h"
    assert "nothing" in reasons["wrong.c"]
    assert "inactive #if" in reasons["good.c"]
    assert result.failed_files == 2


def test_headers_are_found_and_their_functions_count_once(read, gcc):
    files = {
        "include/shared.h": "static inline int half(int a) { return a / 2; }",
        "src/a.c": '#include "shared.h"\nint a(int n) { return half(n); }',
        "src/b.c": '#include "shared.h"\nint b(int n) { return half(n); }',
    }
    result = read(files, gcc)
    assert [(row["function"], row["nodes"]) for row in result.rows] == [
        ("half", 3),
        ("a", 3),
        ("b", 3),
    ]
    assert result.guessed_folders == {"include"}


@pytest.mark.parametrize("suffix", ["c", "cpp"])
def test_a_prototype_in_a_guessed_or_system_folder_does_not_hide_a_function(read, gcc, suffix):
    code = """#include <stdlib.h>
    #include <own/api.h>
    #ifdef OLD
    int api(void) { return 0; }
    #else
    int api(void) { return 1; }
    #endif
    int atoi(const char *text) { return *text; }
    """
    result = read({"include/own/api.h": "int api(void);", f"src/a.{suffix}": code}, gcc)
    assert [(row["line"], row.get("nodes")) for row in result.rows] == [(4, None), (6, 3), (8, 3)]
    assert not result.lost


def test_an_older_dialect_is_tried(read, gcc):
    assert by_name(read({"a.c": "int f(int restrict) { return restrict; }"}, gcc))["f"]["nodes"]


def test_calls_multiply_through_loops_and_across_files(read, gcc):
    files = {
        "main.c": """
        void row(void); void recurse(int);
        static void once(void) { row(); }
        int main(void) { once(); for (int i = 0; i < 9; i++) row(); recurse(3); }
        """,
        "row.c": """
        volatile int v;
        static void once(void) { v++; }
        void row(void) { for (int i = 0; i < 20; i++) once(); }
        void recurse(int n) { if (v) recurse(n - 1); v++; }
        """,
    }
    calls = {(r["file"], r["function"]): r["call_frequency"] for r in read(files, gcc).rows}
    assert calls == pytest.approx(
        {
            ("main.c", "main"): 1,
            ("main.c", "once"): 1,
            ("row.c", "row"): 10,
            ("row.c", "once"): 200,
            ("row.c", "recurse"): 1,
        },
        rel=0.02,
    )
