constexpr int seven = 7;
