#!/bin/sh
# Makes a new folder with a git repository to try `compare`, `bisect` and `history` on.
# Its program only sleeps, and from the 13th commit on it sleeps longer in mode hash.
set -eu
folder=${1:?name a new folder}
mkdir -- "$folder"
cd -- "$folder"
git init --quiet

for number in $(seq 0 20); do
    if [ "$number" -lt 13 ]; then hash_s=0.05; else hash_s=0.09; fi
    cat > prog <<END
# Version $number
if [ "\$1" = hash ]; then sleep $hash_s; else sleep 0.05; fi
END
    git add prog
    git -c user.name=example -c user.email=example@example.org -c commit.gpgSign=false \
        commit --quiet --message "Change $number"
done
git -c tag.gpgSign=false tag v1.0 HEAD~20

cat > lab.yaml <<'END'
machines: [{name: here, local: true}]
benchmarks:
  - name: prog
    revisions: {repo: ., list: [v1.0, HEAD]}
    options:
      mode: [list, hash, tree]
    command: sh prog {mode}
END
sed 's/v1.0, HEAD/v1.0..HEAD/' lab.yaml > history.yaml
