#!/bin/sh
# Measures the demo's inventory, and asks one question of each benchmark. Then finds a slowdown.
set -e
lab=inventories/local.yaml

step() {
    printf '\n== %s\n' "$1"
    shift
    echo "\$ $*"
    "$@"
}

# Exit status 1 means that something was skipped or failed, such as x264. The rest is there to use.
step "Measure xz, SQLite and x264 on this machine" harness run "$lab" || test $? = 1

if command -v xz >/dev/null; then
    step "Predict: xz on a second input, from 12 of its 160 configurations" \
        harness predict "$lab" -b xz --target here --set input=video --top 3
    step "Check: measure those of the three that are only predicted" \
        harness recommend "$lab" -b xz --set input=video --top 3 --verify
fi

step "Tune: the fastest SQLite settings that the search found" \
    harness recommend "$lab" -b sqlite --top 1

if command -v x264 >/dev/null; then
    step "Compare: is x264 slower with five reference frames than with one?" \
        harness compare "$lab" -b x264 --base ref=1 --new ref=5
fi

if command -v cc >/dev/null; then
    sh inventories/slowdown/make-repo.sh
    step "Explain: which of 20 commits made a C program slower, and why?" \
        harness history inventories/slowdown/lab.yaml --measure --budget 80 --why
fi

step "Put xz, SQLite and x264 on one page" harness report "$lab" -o report.html
printf '\nOpen the report in a browser: %s\n' "$PWD/report.html"
