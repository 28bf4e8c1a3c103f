"""Open the first GPU and exit: the driver's own start-up."""
import ctypes as c

driver, context = c.CDLL("libcuda.so.1"), c.c_void_p()
raise SystemExit(driver.cuInit(0) or driver.cuDevicePrimaryCtxRetain(c.byref(context), 0))
