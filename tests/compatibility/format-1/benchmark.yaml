name: work
version: echo 1.0
options:
  n: [1, 2]
  mode: {plain: [], broken: [--broken]}
exclude:
  - {n: 2, mode: broken}
shell: true
command: 'echo "size {n}"; test -z {mode}'
metrics:
  size_bytes: {regex: 'size (\d+)'}
