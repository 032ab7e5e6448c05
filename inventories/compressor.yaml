# zstd on three inputs: speed, size, and the time to decompress. The inputs are this project's files.
machines: [{name: here, local: true}]
benchmarks:
  - name: zstd
    requires: [zstd]
    version: zstd --version
    inputs: {code: ../harness, manual: ../docs, image: ../docs/report.png}
    ranges:
      level: {from: 1, to: 19, step: 3}
    command: zstd -q -{level} -r -c input
    stdout: out.zst
    check: zstd -q --test out.zst
    metrics:
      size_bytes: {file_size: out.zst}
      undo_s: {time: zstd -q -d -c out.zst}
