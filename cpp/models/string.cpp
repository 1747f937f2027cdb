// The members of std::string that the C++ library compiles once, and keeps out of its users' files.
#include <string>

template class std::allocator<char>;
template class std::basic_string<char>;
