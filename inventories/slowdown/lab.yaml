# Which commit made tally slower, and why? `make demo` asks this.
#   sh inventories/slowdown/make-repo.sh
#   harness history inventories/slowdown/lab.yaml --measure --budget 80 --why
machines:
  - {name: here, local: true}
benchmarks:
  - name: tally
    revisions: {repo: repo, list: [v1.0..HEAD]}
    build: cc -O1 -fno-inline -o tally tally.c
    options:
      mode: [hash, sort]
    command: ./tally {mode}
