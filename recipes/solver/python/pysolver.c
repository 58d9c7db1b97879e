#define PY_SSIZE_T_CLEAN
#include <Python.h>
#include <solver/solver.h>

static PyObject* poisson(PyObject* module, PyObject* arguments) {
  Py_buffer f, u;
  double tolerance;
  if (!PyArg_ParseTuple(arguments, "y*w*d", &f, &u, &tolerance)) return NULL;
  int count = (int)(f.len / sizeof(double));
  int fits = count > 0 && f.len == u.len;
  int iterations = fits ? solver_poisson(MPI_COMM_WORLD, count, f.buf, u.buf, tolerance) : 0;
  PyBuffer_Release(&f);
  PyBuffer_Release(&u);
  if (!fits) return PyErr_Format(PyExc_ValueError, "f and u must have one length, and not 0");
  return PyLong_FromLong(iterations);
}

static PyMethodDef methods[] = {
    {"poisson", poisson, METH_VARARGS, "poisson(f, u, tolerance), on arrays of doubles"},
    {NULL},
};
static PyModuleDef definition = {PyModuleDef_HEAD_INIT, "pysolver", NULL, -1, methods};

static void finalize(void) { MPI_Finalize(); }

PyMODINIT_FUNC PyInit_pysolver(void) {
  int started, rank, size;
  MPI_Initialized(&started); /* mpi4py may have done it. */
  if (!started) {
    MPI_Init(NULL, NULL);
    Py_AtExit(finalize);
  }
  MPI_Comm_rank(MPI_COMM_WORLD, &rank);
  MPI_Comm_size(MPI_COMM_WORLD, &size);
  PyObject* module = PyModule_Create(&definition);
  if (module && (PyModule_AddIntConstant(module, "rank", rank) ||
                 PyModule_AddIntConstant(module, "size", size) ||
                 PyModule_AddStringConstant(module, "__version__", SOLVER_VERSION)))
    Py_CLEAR(module);
  return module;
}
