#!/bin/sh
# Makes the git repository of lab.yaml: 21 versions of tally.c. One of them shrinks its hash table.
set -eu
cd -- "$(dirname -- "$0")"
[ ! -e repo ] || exit 0
git init --quiet repo
cd repo

for number in $(seq 0 20); do
    buckets=262144 subject="Edit a comment"
    [ "$number" -lt 13 ] || buckets=16384
    [ "$number" -ne 13 ] || subject="Save memory"
    { echo "/* Version $number */"; sed "s/BUCKETS 262144/BUCKETS $buckets/" ../tally.c; } > tally.c
    git add tally.c
    git -c user.name=example -c user.email=example@example.org -c commit.gpgSign=false \
        commit --quiet --message "$subject"
done
git -c tag.gpgSign=false tag v1.0 HEAD~20
