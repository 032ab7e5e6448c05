# Each machine measures until the model's estimated error there is 5%, or its budget is spent.
machines:
  - lab[1-3]
benchmarks:
  - use: x264
    options: {asm: [0, 1], partitions: [default, none, all]}    # 1,728 configurations
    design: {adaptive: 5%, budget: 60}
  - use: xz
    design: {adaptive: 5%, budget: 40}
