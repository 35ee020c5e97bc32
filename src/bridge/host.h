// R as the engine's host: its interrupts, its random numbers and its LAPACK.
#ifndef THAW_BRIDGE_HOST_H
#define THAW_BRIDGE_HOST_H

void install_r_host(void);

#endif
