// SPDX-License-Identifier: GPL-2.0
/* A C extension for the programs beside it. It keeps to the stable ABI, so any version loads it. */
#define Py_LIMITED_API 0x03090000
#include <Python.h>
#include <pthread.h>
#include <sys/prctl.h>

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;

/* Not Py_RETURN_NONE, which in the headers of 3.12 counts on None being immortal. */
static PyObject *nothing(void)
{
	return Py_BuildValue("");
}

static PyObject *native_name_thread(PyObject *module, PyObject *name)
{
	prctl(PR_SET_NAME, PyBytes_AsString(name));
	return nothing();
}

static PyObject *native_call_back(PyObject *module, PyObject *function)
{
	PyObject *result = PyObject_CallObject(function, NULL);

	if (!result)
		return NULL;
	Py_DecRef(result);
	return nothing();
}

static PyObject *native_block(PyObject *module, PyObject *unused)
{
	PyThreadState *state = PyEval_SaveThread();

	pause();
	PyEval_RestoreThread(state);
	return nothing();
}

/* Keeps the GIL, however long it takes. */
static PyObject *native_lock(PyObject *module, PyObject *unused)
{
	pthread_mutex_lock(&mutex);
	return nothing();
}

static PyMethodDef methods[] = {
	{ "name_thread", native_name_thread, METH_O, NULL },
	{ "call_back", native_call_back, METH_O, NULL },
	{ "block", native_block, METH_NOARGS, NULL },
	{ "lock", native_lock, METH_NOARGS, NULL },
	{},
};

PyMODINIT_FUNC PyInit_native(void)
{
	static PyModuleDef module = { PyModuleDef_HEAD_INIT, .m_name = "native",
				      .m_methods = methods };

	return PyModule_Create(&module);
}
