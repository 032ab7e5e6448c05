# Learn which platform suits a C program, on this computer alone:
#
#   harness run lab.yaml
#   harness platform train lab.yaml
#   harness platform predict heat.c
#
# Two sets of compiler flags stand in for two machines. In a real lab, list its hosts instead.
machines:
  - name: vectorising
    local: true
    workdir: ~/.cache/harness-example/vectorising
    env: {CFLAGS: -O3 -fno-inline}
  - name: inlining
    local: true
    workdir: ~/.cache/harness-example/inlining
    env: {CFLAGS: -O2 -fno-tree-vectorize}
benchmarks:
  - {use: ./program.yaml, name: axpy, source: programs/axpy.c}
  - {use: ./program.yaml, name: blur, source: programs/blur.c}
  - {use: ./program.yaml, name: distance, source: programs/distance.c}
  - {use: ./program.yaml, name: matrix, source: programs/matrix.c}
  - {use: ./program.yaml, name: collatz, source: programs/collatz.c}
  - {use: ./program.yaml, name: queens, source: programs/queens.c}
  - {use: ./program.yaml, name: walk, source: programs/walk.c}
  - {use: ./program.yaml, name: words, source: programs/words.c}
