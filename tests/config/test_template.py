"""Levels stay literal, as judged by real shells."""

import os
import subprocess

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent.names import PYTHON_MARK, PYTHON_VARIABLE
from harness.benchmark.template import Template

AWKWARD = [
    *("plain", "2", "two words", " ", "", "*", "~", "#x", "a=b", "if", "-n", "é", "{x}", "{y}"),
    *("it's", '"', "\\", "\\\\$", "$HOME", "$(echo no)", "`echo no`", "a;b|c&d", ")", "}", "!"),
]
LINES = ["a\nb", "\nEND\necho no", "END"]

# Each script prints <LEVEL>.
ANYWHERE = [
    "printf '<%s>' {x}",
    "printf %s '<{x}>'",
    'printf %s "<{x}>"',
    "printf %s \\<{x}\\>",
    "v={x}; printf '<%s>' \"$v\"",
    "printf %s \"$(printf '<%s>' {x})\"",
    'printf %s "$( (printf %s "<{x}>") )"',
    "# it's {x}\nprintf '<%s>' {x}",
    "true # a backslash \\\nprintf '<%s>' {x} # \"",
    ": '\\' \"'\" \\' a#b $# ${#HOME} \"$'\"; printf '<%s>' {x}",
    ": $((1 << 2)) $(( (1) )) ${v:-'a'} `echo 'b'`\nprintf '<%s>' {x}",
    ": <<END\nit's \"\nEND\nprintf '<%s>' {x}",
    ": <<-'A' <<B # it's\n\t$( '\n\tA\n'\nB\nprintf '<%s>' {x}",
    ": '<<END' \"<<END\"\nprintf '<%s>' {x}",
    "case a in a) printf '<%s>' {x};; esac",
    "printf '<%s>' {x}>out; cat out",
]
IN_DOCUMENTS = [
    "cat <<END\n<{x}>\nEND",
    "cat <<'END'\n<{x}>\nEND",
    'cat << "END"\n<{x}>\nEND',
    "cat <<\\END\n<{x}>\nEND",
    "cat <<-END\n\t<{x}>\n\tEND",
    ": <<'A'; cat <<END\nA\n<{x}>\nEND",
    "cat <<END\n$(printf '<%s>' {x})\nEND",
]
PLAIN_ONLY = [
    "printf %s \"`printf '<%s>' {x}`\"",
    'printf %s "<${unset_variable:-{x}}>"',
    'printf %s "<$(( ({x}) * 1 ))>"',
    "printf %s \"$(case a in a) printf '<%s>' {x};; esac)\"",
]


def run(script, folder, shell="sh", **env):
    done = subprocess.run(
        [shell, "-c", script], cwd=folder, env=os.environ | env, capture_output=True, check=True
    )
    return done.stdout.decode().removesuffix("\n")


def problem(script, level):
    return Template(script, ["x"]).shell_problem({"x": [[level]]})


@pytest.mark.parametrize("shell", ["sh", "bash"])
@pytest.mark.parametrize("script", ANYWHERE + IN_DOCUMENTS)
def test_a_level_stays_literal(script, shell, tmp_path):
    for level in AWKWARD + (LINES if script in ANYWHERE else []):
        assert problem(script, level) is None
        text = Template(script, ["x", "y"]).shell({"x": [level], "y": ["no"]})
        assert run(text, tmp_path, shell) == f"<{level}>", text


@settings(max_examples=200, derandomize=True, deadline=None, database=None)
@given(st.sampled_from(ANYWHERE[:-1]), st.text("ab '\"\\$`(){}#;&|<>*\n\t!=~", max_size=8))
def test_any_level_stays_literal(tmp_path_factory, script, level):
    text = Template(script, ["x"]).shell({"x": [level]})
    assert run(text, tmp_path_factory.getbasetemp()) == f"<{level}>"


@pytest.mark.parametrize("script", IN_DOCUMENTS)
def test_a_level_that_could_end_a_here_document_is_refused(script):
    for level in LINES:
        assert "could end the here-document" in problem(script, level)


@pytest.mark.parametrize("script", PLAIN_ONLY)
def test_where_shells_differ_only_plain_levels_pass(script, tmp_path):
    assert problem(script, "12") is None
    assert run(Template(script, ["x"]).shell({"x": ["12"]}), tmp_path) == "<12>"
    assert "set a shell variable" in problem(script, "a;b")


@pytest.mark.parametrize("script", ["echo ${x}", 'echo "$v{x}"', "echo \\{x}"])
def test_a_placeholder_that_would_join_shell_syntax_is_refused(script):
    assert "ambiguous" in problem(script, "1")


def test_a_dollar_in_single_quotes_is_the_programs_own(tmp_path):
    script = "echo a b | awk '{print ${x}}'"
    assert problem(script, "2") is None
    assert run(Template(script, ["x"]).shell({"x": ["2"]}), tmp_path) == "b"


@pytest.mark.parametrize("level", ["a=b", "if"])
def test_a_level_at_the_start_of_a_command_names_a_program(level, tmp_path):
    (tmp_path / level).write_text("#!/bin/sh\necho ran")
    (tmp_path / level).chmod(0o755)
    script = Template("PATH=.; {x}", ["x"]).shell({"x": [level]})
    assert run(script, tmp_path) == "ran"


@pytest.mark.parametrize("script", [*ANYWHERE, IN_DOCUMENTS[0], *PLAIN_ONLY[:2]])
def test_the_interpreter_may_have_an_awkward_path(script, tmp_path):
    text = Template(script, ["x"]).shell({"x": [PYTHON_MARK]})
    assert run(text, tmp_path, **{PYTHON_VARIABLE: "/it's a/$py"}) == "</it's a/$py>"


def test_a_level_stands_for_any_number_of_words(tmp_path):
    template = Template("printf '<%s>' a {x}{y} b {x}", ["x", "y"])
    assert template.shell({"x": [], "y": []}) == "printf '<%s>' a b"
    assert run(template.shell({"x": [], "y": ["c d", "e"]}), tmp_path) == "<a><c d><e><b>"


def test_only_declared_names_are_replaced_and_only_once():
    template = Template("{a}-{b}-{c}-{}", ["a", "b"])
    assert template.words({"a": ["{b}"], "b": ["x y"]}) == ("{b}-x y-{c}-{}",)
