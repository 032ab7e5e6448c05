# A lab of unlike machines, with a built-in benchmark and one of its own. Put in your own hosts.
machines:
  - lab1                        # an alias from ~/.ssh/config
  - node[01-04]                 # node01 to node04
  - name: pi4
    host: pi4.example.org
    user: pi
    jump: gateway.example.org   # reached through this host
    cpus: 2-3                   # trials are pinned to these
  - name: old-xeon
    host: xeon.example.org:2222
    python: /opt/python/bin/python3
    workdir: /scratch/bench
    init: module load zstd      # its environment is kept for the trials
defaults: {user: bench}
benchmarks:
  - use: xz
    options: {check: [crc64], sparse: [1]}    # the other options keep their levels
    params: {scale: 4}
  - ./zstd/benchmark.yaml
repeats: {min: 3, max: 10, spread: 2%}        # more only where the times differ by over 2%
