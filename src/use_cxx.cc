// Some libraries are C++, and R builds a package as C++ only if this folder has such a file.
