"""What `recipe run` and `recipe debug` share."""

GDB = "gdb --args"
