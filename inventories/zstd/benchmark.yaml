# A benchmark of one's own, used by ../lab.yaml.
name: zstd
requires: [zstd]                    # a machine without it is skipped
version: zstd --version             # a new version is measured anew
params: {lines: 2000000}
setup: seq {lines} > corpus.txt     # once on each machine; `files:` would send a real corpus
options:
  level: [1, 3, 9, 19]              # the level itself is put in
  long: {off: [], on: [--long=27]}  # or the words that each level stands for
exclude:
  - {level: 1, long: on}
command: zstd -q -{level} {long} -c corpus.txt
stdout: out.zst
metrics:
  size_bytes: {file_size: out.zst}
warmup: 1
timeout: 120
