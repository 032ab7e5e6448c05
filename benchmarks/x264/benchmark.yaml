# Encodes 64 moving frames of 128x96 for each unit of scale, or the .y4m file given as `input`.
name: x264
requires: [x264]
version: x264 --version
files: [make_video.py]
setup: test -e input || {python} make_video.py {scale} > input
params: {scale: 1}
options:
  deblock: {0: [--no-deblock], 1: []}
  fast_pskip: {0: [--no-fast-pskip], 1: []}
  mbtree: {0: [--no-mbtree], 1: []}
  mixed_refs: {0: [--no-mixed-refs], 1: []}
  weightb: {0: [--no-weightb], 1: []}
  rc_lookahead: [20, 40, 60]
  ref: [1, 5, 9]
  asm: {0: [--no-asm], 1: []}
  partitions: {default: [], none: [--partitions, none], all: [--partitions, all]}
default_levels: {asm: [1], partitions: [default]}
# One thread and --cpu-independent give the same output on every machine, with or without asm.
command: >-
  x264 --threads 1 --cpu-independent --log-level error --no-progress
  {deblock} {fast_pskip} {mbtree} {mixed_refs} {weightb} --rc-lookahead {rc_lookahead} --ref {ref}
  {asm} {partitions} --demuxer y4m --output output.264 input
ignore_stderr: '^encoded \d+ frames'
metrics:
  size_bytes: {file_size: output.264}
timeout: 600
