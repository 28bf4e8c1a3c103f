// grow solves u' = u(1 - u) exactly, over a time whose exponential is factor.
KERNEL grow(int n, T factor, T* u) { FOR_EACH(i, n) u[i] *= factor / (1 + (factor - 1) * u[i]); }
