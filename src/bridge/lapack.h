// R's LAPACK, for the engine's matrix factorizations.
#ifndef THAW_BRIDGE_LAPACK_H
#define THAW_BRIDGE_LAPACK_H

void install_r_lapack(void);

#endif
