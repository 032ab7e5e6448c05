# Writes 10,000 rows for each unit of scale in 40 commits, then reads twice as many by key.
# With `input`, the rows are the lines of that file.
name: sqlite
# The workload runs in Python, so its version counts as well.
version: >-
  {python} -c 'import sqlite3, sys;
  print("SQLite", sqlite3.sqlite_version, "on Python %d.%d" % sys.version_info[:2])'
files: [make_rows.py, write_and_read.py]
setup: |
  {python} -c 'import sqlite3' || exit
  test -e input || {python} make_rows.py {scale} > input
prepare: rm -f output.db output.db-journal output.db-wal output.db-shm
params: {scale: 1}
options:
  synchronous: [OFF, NORMAL, FULL]
  journal_mode: [DELETE, WAL, MEMORY]
  mmap_size: [0, 268435456]
  page_size: [512, 4096, 65536]
  # In pages.
  cache_size: [10, 2000]
# -I -S keeps the machine's Python packages out of the timing. The page size must come first.
command: >-
  {python} -I -S write_and_read.py input output.db page_size={page_size}
  journal_mode={journal_mode} synchronous={synchronous} mmap_size={mmap_size} cache_size={cache_size}
metrics:
  size_bytes: {file_size: output.db}
disk: true
timeout: 600
