/* Stands in for the loader of Level Zero, on a machine with three Intel GPUs. */
static int started;

int zeInit(unsigned flags) { return started = 1, flags != 1; }

int zeDriverGet(unsigned *count, void **drivers) {
  if (drivers && *count) *drivers = &started;
  *count = 1;
  return !started;
}

int zeDeviceGet(void *driver, unsigned *count, void **devices) {
  *count = driver == &started && !devices ? 3 : 0;
  return 0;
}
