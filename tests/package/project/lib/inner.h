constexpr int base = 10;
