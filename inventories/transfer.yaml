# Measure a sample on one fast machine and ten configurations on each of the others. Then:
#   harness predict inventories/transfer.yaml --method cart --source lab1 --target pi4
machines:
  - lab1
  - lab2
  - {name: pi4, host: pi@pi4.example.org}
benchmarks:
  - use: x264
    design:
      transfer:
        source: lab1
        sample: 3N    # 3 times the 11 indicator columns of x264's options: 33 of 288
        picks: 10     # of those, spread from the fastest to the slowest
