# Two kinds of node behind one login host. Each entry runs as batch jobs on whole nodes.
defaults:
  host: login.example.org     # on the login host itself, write local: true instead
  init: module load x264
  slurm: {account: perf, time: "4:00:00"}     # what a time limit cuts off is submitted again
machines:
  - name: epyc
    slurm: {partition: cpu, constraint: epyc, nodes: 4}   # four nodes share the plan
  - name: arm
    slurm: {partition: arm, args: [--qos=long]}
    scratch: /local/tmp       # where trials run
benchmarks:
  - use: x264
    params: {scale: 8}
    design: {fractional: 4}
