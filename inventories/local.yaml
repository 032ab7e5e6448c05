# All three built-in benchmarks on this machine. `make demo` runs it.
machines:
  - name: here
    local: true
benchmarks:
  - use: xz
    design: {random: 32}      # of 160 configurations
  - use: x264
    design: {random: 22}      # of 288
  - use: sqlite
    design: {random: 20}      # of 108
repeats: 3
