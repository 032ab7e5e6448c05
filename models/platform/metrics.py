"""The names of the metrics, in the paper's four groups."""

NOTICES = (22, 27, 28, 44, 50, 119)
BLOCK_MEASURES = ("back_edges", "freq", "loop_depth", "loops", "num_pred", "num_succ")

COUNTS = tuple(
    f"{name}_count"
    for name in (
        *("abort", "break", "case", "class", "close_brace", "close_bracket", "close_paren"),
        *("const", "default", "define", "do", "else", "enum", "exit", "for", "goto", "if"),
        *("include", "inline_function", "literal_strings", "macros", "memory_alloc"),
        *("memory_free", "open_brace", "open_bracket", "open_paren", "return", "switch"),
        *("typedef", "union", "while"),
    )
)
QUALITY = (
    *(f"notice_{notice}_{form}" for notice in NOTICES for form in ("count", "percent", "type")),
    "notice_all_count",
)
COMPLEXITY = (
    "cyclomatic_complexity",
    "interface_complexity",
    "interface_params",
    "interface_returns",
    "total_complexity",
)
GRAPH = (
    *("nodes", "edges", "record_count", "registers"),
    *(f"{name}_{form}" for name in BLOCK_MEASURES for form in ("max", "mean", "sdev", "sum")),
)

SOURCE = COUNTS + QUALITY + COMPLEXITY
ALL = SOURCE + GRAPH

# Weighs a function's vote. No classifier sees it.
CALL_FREQUENCY = "call_frequency"
