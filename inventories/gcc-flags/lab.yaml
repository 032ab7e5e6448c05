# The fastest gcc flags that still give the right output. docs/tuning.md follows this search.
machines:
  - {name: here, local: true}
benchmarks:
  - name: waves
    files: [waves.c]
    version: gcc --version
    options:
      O: [2, 1, 3, s]         # the first level of every option is the baseline: plain -O2
    ranges:
      unroll: {from: 2, to: 16, times: 2}
    switches:
      flags:
        names: [fast-math, tree-vectorize, unroll-loops, peel-loops, split-loops, tracer, ipa-pta,
                unswitch-loops, inline-functions, rename-registers, schedule-insns, gcse-sm]
        on: -f{name}
    constraints: ["unroll-loops == 'on' or unroll == 2"]
    build: gcc -O{O} {flags} --param max-unroll-times={unroll} waves.c -o waves
    command: ./waves
    stdout: out.txt
    check: echo 3492849497 100000 | cmp - out.txt
    design: {optimize: 80}
