// Fails at the place that its argument names, and drops the result.
#include <gtest/gtest.h>

static std::string place;
static int repeats;

struct Suite : testing::Test {
  static void SetUpTestSuite() { EXPECT_NE(place, "suite-up"); }
  static void TearDownTestSuite() { EXPECT_NE(place, "suite-down"); }
};
struct World : testing::Environment {
  void SetUp() override { ASSERT_NE(place, "world-up"); }
  void TearDown() override { EXPECT_NE(place, "world-down"); }
};
TEST_F(Suite, Case) { EXPECT_FALSE(place == "first-repeat" && !repeats++); }

int main(int argc, char **argv) {
  testing::InitGoogleTest(&argc, argv);
  place = argv[1];
  testing::AddGlobalTestEnvironment(new World);
  [[maybe_unused]] int result = RUN_ALL_TESTS();
  EXPECT_NE(place, "afterwards");
  puts("12:30:45: Failure");
}
