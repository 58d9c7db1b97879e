#include <catch2/catch_test_macros.hpp>

TEST_CASE("passes") { CHECK(1 == 1); }
TEST_CASE("fails") { CHECK(1 == 2); }
TEST_CASE("skips") { SKIP("not today"); }
