// Time, for measuring how long work takes.
#ifndef THAW_BASE_CLOCK_H
#define THAW_BASE_CLOCK_H

// From some fixed moment. It never goes back.
double clock_seconds(void);

#endif
