# The three built-in benchmarks on this machine. `make demo` runs them, and asks one question of each.
machines:
  - name: here
    local: true
benchmarks:
  # Predict: 24 of xz's 160 configurations on text, and only 12 on a second input.
  - use: xz
    # For files of your own, write `inputs: {text: a.txt, video: b.y4m}` in place of these five keys.
    files: [../benchmarks/xz/make_text.py, ../benchmarks/x264/make_video.py]
    setup: '{python} make_text.py {scale} > text && {python} make_video.py 0.25 > video'
    options: {input: [text, video]}
    conditions: [input]
    prepare: cp {input} input
    params: {scale: 0.5}
    design: {list: local-picks.csv}

  # Tune: the first level of each option is SQLite's default, which the search tries to beat.
  - use: sqlite
    options:
      synchronous: [FULL, NORMAL]
      journal_mode: [DELETE, WAL]
      page_size: [4096, 512, 16384, 65536]
      cache_size: [-2000, 10, 10000]
    params: {scale: 0.25}
    design: {optimize: 16}

  # Compare: every configuration with one reference frame, and with five.
  - use: x264
    options:
      ref: [1, 5]
      mbtree: [0, 1]
      deblock: [0, 1]
      fast_pskip: [1]
      mixed_refs: [1]
      weightb: [1]
      rc_lookahead: [40]
    params: {scale: 0.5}
    repeats: 5
