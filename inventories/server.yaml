# A Redis server, started afresh for each trial. The best setting serves the most requests a second.
machines: [{name: here, local: true}]
benchmarks:
  - name: redis
    requires: [redis-server, redis-benchmark]
    version: redis-server --version
    options:
      sync: {never: [--appendonly, no], second: [--appendonly, yes], always: [--appendonly, yes, --appendfsync, always]}
    prepare: rm -rf appendonly*
    service:
      start: redis-server --bind 127.0.0.1 --port {port} --save "" {sync}
      ready: {port: '{port}'}
    command: redis-benchmark -p {port} -t set -n 20000 -q
    metrics:
      rps: {regex: '([\d.]+) requests per second'}
    objective: {maximize: rps}
    disk: true
