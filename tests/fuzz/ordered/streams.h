// The C++ streams of generated ordered loops. They live across trials, since the code that
// constructs one would take longer to compile than the loop does.
#pragma once
#pragma clang system_header
#include "support.h"

#include <fstream>
#include <iomanip>
#include <iostream>
#include <sstream>

// Shows the bytes that it gets, until it has no more room.
struct Limited : std::streambuf {
  long room = 0;
  int overflow(int byte) override {
    if (room-- <= 0)
      return EOF;
    show_integer(byte);
    return byte;
  }
};

inline std::ostringstream text_stream;
inline std::ofstream file_stream;
inline Limited limited;
inline std::ostream limited_stream(&limited);

[[gnu::noinline]] inline void prepare(std::ostream &stream, const input *in, bool throws) {
  static const std::ostringstream fresh;
  if (&stream == &file_stream && !file_stream.is_open())
    file_stream.open(in->path, std::ios::app);
  limited.room = 6L * in->stop;
  stream.copyfmt(fresh);
  stream.clear(!throws && in->seed % 16 == 0 ? std::ios::failbit : std::ios::goodbit);
  stream.exceptions(throws ? std::ios::badbit : std::ios::goodbit);
}

[[gnu::noinline]] inline void show_stream(std::ostream &stream) {
  show_integer(stream.rdstate());
  show_integer(stream.flags());
  show_integer(stream.width());
  show_integer(stream.precision());
  show_integer(stream.fill());
  stream.exceptions(std::ios::goodbit);
  std::string text = text_stream.str();
  show_bytes(text.data(), text.size());
  std::ostringstream().swap(text_stream); // which frees its buffer
  if (&stream == &file_stream)
    file_stream.close();
}
