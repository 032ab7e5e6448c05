# Compresses 512 KiB of word-like text for each unit of scale, or the file given as `input`.
name: xz
requires: [xz]
version: xz --version
files: [make_text.py]
setup: test -e input || {python} make_text.py {scale} > input
params: {scale: 1}
options:
  preset: [0, 1, 2, 3, 4, 5, 6, 7, 8, 9]
  extreme: {0: [], 1: [--extreme]}
  sparse: {0: [--no-sparse], 1: []}
  check: [none, crc32, crc64, sha256]
  # 0 is no limit. Under a limit such as 64MiB, xz shrinks its dictionary to fit.
  memlimit: [0]
# Newer versions of xz use every core unless told otherwise.
command: >-
  xz -T1 -{preset} {extreme} {sparse} --check={check} --memlimit-compress={memlimit} --stdout input
# A login's own settings would change the result.
env: {XZ_OPT: "", XZ_DEFAULTS: ""}
stdout: output.xz
metrics:
  size_bytes: {file_size: output.xz}
timeout: 600
