// Two entries of libjpeg-turbo's table of messages.
#define JVERSION "6b  27-Mar-1998"
#define JCOPYRIGHT_SHORT "Copyright (C) 1991-2023 The libjpeg-turbo Project and many others"
