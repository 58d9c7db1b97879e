#include <catch2/catch_session.hpp>
#include <catch2/catch_test_macros.hpp>
#include <cstdlib>

TEST_CASE("passes") { CHECK(1 == 1); }
TEST_CASE("fails") { CHECK(1 == 2); }
TEST_CASE("skips") { SKIP("not today"); }
TEST_CASE("leaves", "[.]") { std::exit(0); }
TEST_CASE("bare", "[.]") {}
TEST_CASE("surprises", "[.][!shouldfail]") { CHECK(true); }

int main(int argc, char **argv) { Catch::Session().run(argc, argv); }
