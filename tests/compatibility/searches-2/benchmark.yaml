name: work
options:
  a: [0, 1, 2, 3]
  b: [0, 1, 2, 3]
  idle: [0, 1, 2]
shell: true
command: 'echo cost $((1000 - 150 * {a} - 60 * {b} + 0 * {idle} + $$ % 7))'
metrics:
  cost: {regex: 'cost (\d+)'}
objective: {minimize: cost}
design: {optimize: 20}
