# Build a program as a user of the installed library would, and run it: use_installed.sh SOURCE
set -e
cc "$1" -o user $(pkg-config --cflags --libs solver) -lm \
  -Wl,-rpath,"$(pkg-config --variable=libdir solver)"
mpiexec -n 2 ./user
