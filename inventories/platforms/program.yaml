# What the eight programs share. lab.yaml gives each its own name and source.
name: program
requires: [cc]
version: cc --version
setup: cc $CFLAGS -o program programs/*.c
options:
  rounds: [50, 100]
command: ./program {rounds}
