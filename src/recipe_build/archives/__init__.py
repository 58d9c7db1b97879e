"""Built tests in one file, to run on a machine that has no sources, compiler or Ninja."""
