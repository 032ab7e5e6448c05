name: work
version: echo 1.0
inputs: {text: text.txt}
ranges:
  n: {from: 1, to: 3}
build: echo {n} > built
prepare: echo careful >&2
service: {start: 'echo up; sleep 60', ready: {regex: up}}
shell: true
command: 'echo "rate $(cat built)"'
stdin: input
check: test {n} != 2
metrics:
  rps: {regex: 'rate (\d+)'}
objective: {maximize: rps}
