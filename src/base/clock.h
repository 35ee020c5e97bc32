// The time.
#ifndef THAW_BASE_CLOCK_H
#define THAW_BASE_CLOCK_H

// From some fixed moment. It never goes back, so it measures how long work takes.
double clock_seconds(void);
double clock_unix_seconds(void); // Since 1970.

#endif
